#!/usr/bin/env python3
"""Convert FlakeBench, FlakyCat and Flakify's IDoFT methods for `flaky-detector evaluate`.

Usage: convert.py DATASETS OUT
DATASETS holds flakebench/flakebench.csv.gz, flakycat/tests.jsonl.gz and, optionally,
idoft/flakify_methods.jsonl.gz. Each set is written whole and in two parts, `tuning` and `scoring`,
which share no project. FlakeBench and FlakyCat overlap, so they are split together.
"""

import csv
import gzip
import hashlib
import json
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

Record = dict[str, Any]
JAVA_TOKEN = re.compile(
    r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|(?:\s|//[^\n]*|/\*.*?\*/)+""", re.S
)


def record(project: str, name: str, code: str, **labels: object) -> Record:
    """Drop comments and layout, which give FlakeBench's labels away."""
    code = JAVA_TOKEN.sub(lambda found: found[1] or " ", code).strip()
    return {"project": project.lower(), "name": name, "language": "java", "code": code, **labels}


def json_lines(path: Path) -> list[Record]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def flakebench(folder: Path) -> list[Record]:
    csv.field_size_limit(sys.maxsize)
    with gzip.open(folder / "flakebench/flakebench.csv.gz", "rt", encoding="utf-8") as file:
        return [
            record(
                row["project"].split("_", 1)[-1],
                row["test_name"].split(".")[-1],
                row["full_code"],
                flaky=row["label"] != "non-flaky",
            )
            for row in csv.DictReader(file)
        ]


def flakycat(folder: Path, bench: list[Record]) -> list[Record]:
    """Name each project as FlakeBench does, going by the tests that both have."""
    records = [
        record(
            row["name"].split(".")[0],
            row["name"].split(".")[-1],
            row["code"],
            cause=row["category"],
        )
        for row in json_lines(folder / "flakycat/tests.jsonl.gz")
    ]
    project_of = {test["name"]: test["project"] for test in bench if test["flaky"]}
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for test in records:
        if test["name"] in project_of:
            votes[test["project"]][project_of[test["name"]]] += 1
    for test in records:
        for project, _ in votes[test["project"]].most_common(1):
            test["project"] = project
    return records


def is_for_tuning(test: Record) -> bool:
    return hashlib.sha256(test["project"].encode()).digest()[0] % 3 == 0


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    folder, out = map(Path, sys.argv[1:])
    sets = {"flakebench": flakebench(folder)}
    sets["flakycat"] = flakycat(folder, sets["flakebench"])
    if (idoft := folder / "idoft/flakify_methods.jsonl.gz").exists():
        sets["idoft"] = [
            record(row["project"], row["method_name"], row["code"], flaky=bool(int(row["flaky"])))
            for row in json_lines(idoft)
        ]
    seen = {
        test["name"]
        for name in ("flakebench", "flakycat")
        for test in sets[name]
        if is_for_tuning(test) and test.get("flaky", True)
    }
    out.mkdir(parents=True, exist_ok=True)
    for name, tests in sets.items():
        parts = {
            "all": tests,
            "tuning": [test for test in tests if is_for_tuning(test)],
            "scoring": [t for t in tests if not is_for_tuning(t) and t["name"] not in seen],
        }
        for part, chosen in parts.items():
            path = out / f"{name}-{part}.jsonl"
            path.write_text("".join(json.dumps(test) + "\n" for test in chosen))
            print(f"{path}: {len(chosen)} tests of {len({t['project'] for t in chosen})} projects")


if __name__ == "__main__":
    main()
