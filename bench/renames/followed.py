#!/usr/bin/env python3
"""Measure how many real renames of tests are followed, and how many tests are paired wrongly.

    bench/renames/followed.py build/flaky-detector OWNER/NAME=CLONE... [--verbose]

Each commit at which tests vanished and others appeared becomes two runs, which `explain` reads
beside the clone. A pair is right if its syntax trees are identical and unique in that commit, or if
labels.csv has it. That file is model-labelled:

    edited      the same test under another id, with changes to its code: it should be followed
    rewritten   the same purpose in new code, or split or merged: following it is optional

Any other pair is wrong.
"""

from __future__ import annotations

import argparse
import csv
import json
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from xml.sax.saxutils import quoteattr

from commits import Commit, Test, git, turnovers

# The commits up to which the labels are complete.
LABELLED = {
    "encode/httpx": "ae1b9f66238f75ced3ced5e4485408435de10768",
    "encode/starlette": "cb8f84f5284dc301ca7a31eb732b9e140769dd48",
    "pallets/click": "2c8cd3ac958a7eb316d67f2d316c27086c4c0369",
    "pallets/flask": "2ac89889f4cc330eabd50f295dcef02828522c69",
}
KINDS = ("identical", "edited", "rewritten")
Pair = tuple[str, str]


def write_run(folder: Path, day: int, commit: str, tests: dict[str, Test]) -> None:
    cases = "".join(
        f"<testcase classname={quoteattr(test.classname)} name={quoteattr(test.name)}/>"
        for test in tests.values()
    )
    folder.mkdir()
    (folder / "junit.xml").write_text(f'<testsuite name="pytest">{cases}</testsuite>')
    started = f"2026-03-0{day}T00:00:00Z"
    facts = {"id": str(day), "commit": commit, "branch": "main", "started_at": started}
    (folder / "run.json").write_text(json.dumps(facts))


def followed_pairs(binary: Path, clone: Path, commit: Commit) -> set[Pair]:
    def run(*arguments: str | Path) -> bytes:
        return subprocess.check_output([binary, *arguments, "--format=json"], cwd=folder)

    git_folder = git(clone, "rev-parse", "--absolute-git-dir").strip()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / ".git").write_text(f"gitdir: {git_folder}\n")
        write_run(folder / "1", 1, commit.parent, commit.kept | commit.vanished)
        write_run(folder / "2", 2, commit.sha, commit.kept | commit.appeared)
        run("merge", "1", "2", "-o", "history.fdh")
        (folder / ".git").unlink()
        return {
            (rename["from"], test)
            for test in commit.appeared
            for rename in json.loads(run("explain", test, "history.fdh"))["renames"]
        }


def measure(binary: Path, project: str, clone: Path, verbose: bool) -> str:
    with Path(__file__).with_name("labels.csv").open() as file:
        labels = [row for row in csv.DictReader(file) if row["project"] == project]
    counts: Counter[str] = Counter()
    for commit in turnovers(clone, LABELLED[project]):
        truth = dict.fromkeys(commit.evident_pairs().items(), "identical")
        for row in labels:
            if commit.sha.startswith(row["commit"]):
                truth[row["from"], row["to"]] = row["label"]
        found = followed_pairs(binary, clone, commit)
        counts.update(commits=1, vanished=len(commit.vanished))
        counts.update(truth.values())
        counts.update(f"followed {truth.get(pair, 'wrong')}" for pair in found)
        missed = {pair for pair, kind in truth.items() if kind != "rewritten"} - found
        for pair in sorted(missed | (found - truth.keys())) if verbose else []:
            print("missed" if pair in missed else "WRONG", commit.sha[:10], *pair)
    share = sum(counts[f"followed {kind}"] for kind in KINDS[:2]) / (
        counts["identical"] + counts["edited"]
    )
    cells = [f"{counts[f'followed {kind}']} of {counts[kind]}" for kind in KINDS]
    line = [project, counts["commits"], counts["vanished"], *cells[:2], f"{share:.1%}", cells[2]]
    return "| " + " | ".join(map(str, [*line, counts["followed wrong"]])) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=lambda path: Path(path).resolve())
    parser.add_argument("clones", nargs="+", metavar="OWNER/NAME=CLONE")
    parser.add_argument("--verbose", action="store_true", help="list missed and wrong pairs")
    options = parser.parse_args()
    print("| Project | Commits | Vanished | Identical | Edited | Followed | Rewritten | Wrong |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for project, _, clone in (one.partition("=") for one in options.clones):
        print(measure(options.binary, project, Path(clone), options.verbose))


if __name__ == "__main__":
    main()
