#!/usr/bin/env python3
"""Judge three public CI histories.

Usage: real_histories.py BINARY DATASETS

DATASETS holds lammps-ci/unit_tests.csv.gz, pinto-reruns/outcomes.csv.gz and zephyr-junit/
(runs.csv and one .tar.xz a board). docs/benchmarks.md names their sources.
"""

from __future__ import annotations

import argparse
import csv
import gzip
import json
import shutil
import tarfile
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

from verdicts import flagged, scan

Row = dict[str, str]
CHILDREN = {"P": "", "F": "<failure/>", "E": "<error/>", "S": "<skipped/>"}


def read_rows(path: Path) -> list[Row]:
    with gzip.open(path, "rt", newline="") as file:
        return list(csv.DictReader(file))


def write_run(folder: Path, cases: Iterable[tuple[str, str]], **metadata: str) -> None:
    folder.mkdir(parents=True)
    body = "\n".join(
        f"<testcase name={quoteattr(name)}>{child}</testcase>" for name, child in cases
    )
    (folder / "junit.xml").write_text(f"<testsuite>{body}</testsuite>")
    (folder / "run.json").write_text(json.dumps({"id": folder.name, **metadata}))


def lammps(binary: str, data: Path, work: Path) -> None:
    runs: dict[tuple[str, str, str], list[tuple[str, str]]] = defaultdict(list)
    for row in read_rows(data / "unit_tests.csv.gz"):
        failure = (
            f"<failure message={quoteattr(row['message'])}/>" if row["status"] == "failed" else ""
        )
        runs[row["config"], row["time"], row["commit"]].append((row["test"], failure))
    for number, ((variant, time, commit), cases) in enumerate(runs.items()):
        write_run(work / str(number), cases, variant=variant, started_at=time, commit=commit)
    for days in ("14", "90"):
        print(f"lammps-ci, {days} days:", sorted(flagged(binary, work, "--window-days", days)))


def pinto(binary: str, data: Path, work: Path) -> None:
    """Every run tests one commit, and each project is a variant of its own."""
    projects: dict[str, dict[str, Row]] = defaultdict(dict)
    for row in read_rows(data / "outcomes.csv.gz"):
        projects[row["project"]][f"{row['project']}.{row['test_class']}.{row['test']}"] = row
    tests = {name: row for rows in projects.values() for name, row in rows.items()}
    flaky = {name for name, row in tests.items() if row["flaky"] == "1"}
    for run in range(50):
        for project, rows in projects.items():
            letters = ((name, row["outcomes"][run]) for name, row in rows.items())
            cases = ((name, CHILDREN[letter]) for name, letter in letters if letter in CHILDREN)
            time = f"2026-01-01T00:{run:02}:00Z"
            write_run(
                work / f"{project}-{run}", cases, variant=project, commit=project, started_at=time
            )
        if run + 1 in (10, 20, 50):
            found = flagged(binary, work)
            print(
                f"pinto-reruns, {run + 1} runs: {len(found & flaky)} of {len(flaky)} found,",
                f"{len(found - flaky)} others flagged;",
                f"by flips alone {len(flagged(binary, work, '--rule', 'flips'))}",
            )


def describe_disagreement(test: dict[str, Any]) -> str:
    reasons = ", ".join(f"{reason['kind']} {reason['count']}" for reason in test["reasons"])
    return f"  {test['status']:10}{test['id'][-60:]}\n    {test['pattern']}  {reasons}"


def compare_rules(binary: str, label: str, history: Path, days: int, shown: int) -> None:
    flags = ("--window-days", str(days))
    result = scan(binary, history, *flags)
    by_evidence = {test["id"] for test in result["tests"] if test["status"] == "flaky"}
    by_flips = flagged(binary, history, *flags, "--rule", "flips")
    print(
        f"{label}, {days} days: {result['runs']} runs, {result['executions']} executions,",
        f"{len(result['mass_failures'])} mass failures, {len(result['warnings'])} warnings;",
        f"flips flags {len(by_flips)}, evidence {len(by_evidence)},",
        f"both {len(by_flips & by_evidence)};",
        dict(Counter(test["status"] for test in result["tests"])),
    )
    disputed = [test for test in result["tests"] if test["id"] in by_flips ^ by_evidence]
    disputed.sort(key=lambda test: test["id"])
    for test in disputed[:: max(1, len(disputed) // max(shown, 1))][:shown]:
        print(describe_disagreement(test))


def zephyr(binary: str, data: Path, work: Path, shown: int) -> None:
    with (data / "runs.csv").open(newline="") as file:
        runs = list(csv.DictReader(file))
    for archive in sorted(data.glob("*.tar.xz")):
        with tarfile.open(archive) as files:
            files.extractall(work / "bare", filter="data")
        board = archive.name.removesuffix(".tar.xz")
        for run in (run for run in runs if run["board"] == board):
            folder = work / board / Path(run["file"]).stem
            folder.mkdir(parents=True)
            shutil.copy(work / "bare" / run["file"], folder)
            metadata = {
                "commit": run["version"],
                "started_at": run["timestamp"] or run["archived_at"],
            }
            (folder / "run.json").write_text(json.dumps(metadata))
        compare_rules(binary, f"{board}, bare reports", work / "bare" / board, 1000, 0)
        for days in (1000, 180):
            compare_rules(binary, f"{board}, with commits", work / board, days, shown)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("datasets", type=Path)
    parser.add_argument("--disagreements", type=int, default=12, help="how many to show a board")
    arguments = parser.parse_args()
    binary, data = arguments.binary, arguments.datasets
    with tempfile.TemporaryDirectory() as work:
        lammps(binary, data / "lammps-ci", Path(work) / "lammps")
        pinto(binary, data / "pinto-reruns", Path(work) / "pinto")
        zephyr(binary, data / "zephyr-junit", Path(work) / "zephyr", arguments.disagreements)


if __name__ == "__main__":
    main()
