#!/usr/bin/env python3
"""Write exports of 25,000 reports for mining-speed, from the tidb-prs data set."""

import argparse
import csv
import gzip
import itertools
import json
from pathlib import Path
from typing import Any

REPORTS = 25_000
USER_LINKS = ["followers", "following", "gists", "starred", "subscriptions", "organizations"]


def as_the_api_gives(report: dict[str, Any]) -> dict[str, Any]:
    """With most of the fields that GitHub adds and mining ignores."""
    page = f"https://github.com/pingcap/tidb/pull/{report['number']}"
    api = f"https://api.github.com/repos/pingcap/tidb/issues/{report['number']}"
    user = {f"{name}_url": f"https://api.github.com/users/octocat/{name}" for name in USER_LINKS}
    return {
        **report,
        **{f"{name}_url": f"{api}/{name}" for name in ("labels", "comments", "events", "timeline")},
        **dict.fromkeys(("created_at", "updated_at", "closed_at"), "2024-01-01T00:00:00Z"),
        **dict.fromkeys(("assignee", "milestone", "active_lock_reason", "state_reason")),
        "url": api,
        "html_url": page,
        "state": "closed",
        "comments": 3,
        "user": {"login": "octocat", "id": 1, "type": "User", **user},
        "labels": [{"id": 1, "name": "size/M", "color": "ededed", "default": False}],
        "pull_request": {"html_url": page, "diff_url": f"{page}.diff"},
        "reactions": dict.fromkeys(("total_count", "+1", "-1", "laugh", "heart", "eyes"), 0),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tidb", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    with gzip.open(arguments.tidb / "titles.csv.gz", "rt", encoding="utf-8", newline="") as file:
        titles = itertools.cycle([row["title"] for row in csv.DictReader(file)])
    # Only fixes of flakes come with a description, so these have more signs than is usual.
    with gzip.open(arguments.tidb / "cases.jsonl.gz", "rt", encoding="utf-8") as file:
        bodies = itertools.cycle([json.loads(line)["body"] for line in file])
    bare = [{"number": number + 1, "title": next(titles)} for number in range(REPORTS)]
    described = [{**report, "body": next(bodies)} for report in bare]
    exports = {
        "api": [*map(as_the_api_gives, described)],
        "descriptions": described,
        "titles": bare,
    }
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name, reports in exports.items():
        lines = "".join(json.dumps(report) + "\n" for report in reports)
        (arguments.out / f"{name}.jsonl").write_text(lines)


if __name__ == "__main__":
    main()
