#!/usr/bin/env python3
"""Measure on two public data sets which real failures the gate takes for one error.

    bench/told_apart.py build/flaky-detector REAL-BUGS RATIS-CI

REAL-BUGS holds failures.jsonl.gz, from the bugs of github.com/rjust/defects4j.
RATIS-CI holds failures.jsonl.gz, parsed from github.com/adoroszlai/ratis-build-results.
"""

from __future__ import annotations

import gzip
import itertools
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape, quoteattr

Row = dict[str, Any]


def read_rows(folder: str) -> list[Row]:
    with gzip.open(Path(folder) / "failures.jsonl.gz", "rt") as lines:
        return [json.loads(line) for line in lines]


def write_run(folder: Path, number: int, test: str, tag: str, trace: str) -> Path:
    classname, _, name = test.partition("#")
    kind, _, message = trace.partition("\n\tat ")[0].partition(": ")
    error = f"<{tag} type={quoteattr(kind)} message={quoteattr(message)}>{escape(trace)}</{tag}>"
    case = f"<testcase classname={quoteattr(classname)} name={quoteattr(name)}>{error}</testcase>"
    folder.mkdir(parents=True)
    (folder / "junit.xml").write_text(f"<testsuite>{case}</testsuite>")
    started = f"2026-03-02T{number // 60:02}:{number % 60:02}:00Z"
    (folder / "run.json").write_text(json.dumps({"id": str(number), "started_at": started}))
    return folder


def ground(binary: str, test: str, flakes: list[str], failure: str) -> str:
    """Why the failure is excused or not, where each of `flakes` passed on a retry."""
    with tempfile.TemporaryDirectory() as work:
        for number, trace in enumerate(flakes):
            write_run(Path(work, "past", str(number)), number, test, "flakyFailure", trace)
        current = write_run(Path(work, "now"), len(flakes), test, "failure", failure)
        command = [binary, "scan", "past", "--current", str(current), "--format", "json"]
        report = json.loads(subprocess.check_output(command, cwd=work, stderr=subprocess.DEVNULL))
    return str(report["failures"][0]["ground"])


def trace_of_bug(row: Row) -> str:
    head = row["exception"] + (f": {row['message']}" if row["message"] else "")
    frames = [f"\tat {frame.removeprefix('at ')}" for frame in row["frames"]]
    return "\n".join([head, *frames, *row["causes"]])


def score_bugs(binary: str, rows: list[Row]) -> None:
    by_test: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        if row["label"] == "true":
            by_test[row["test"]] += [trace_of_bug(row)] * len(row["origins"])
    apart = [
        all(ground(binary, test, [a] * 3, b) != "known-flake" for a, b in (pair, pair[::-1]))
        for test, traces in by_test.items()
        for pair in itertools.combinations(traces, 2)
    ]
    print(f"Pairs of real bugs that fail one test: {sum(apart)} of {len(apart)} told apart")


def score_flakes(binary: str, rows: list[Row]) -> None:
    """Each failure is judged by those of earlier runs, over four years of changing code."""
    earlier: dict[str, list[Row]] = defaultdict(list)
    matched = []
    for row in sorted(rows, key=lambda one: str(one["created_at"])):
        if row["maintainer_flaky"] != "method":
            continue
        test = f"{row['test_class']}#{row['test']}"
        flakes = [one["trace"] for one in earlier[test] if one["run"] != row["run"]]
        if flakes:
            matched.append(ground(binary, test, flakes, row["trace"]) == "known-flake")
        earlier[test].append(row)
    print(f"Ratis's repeated flakes: {sum(matched)} of {len(matched)} matched")


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    binary = str(Path(sys.argv[1]).resolve())
    score_bugs(binary, read_rows(sys.argv[2]))
    score_flakes(binary, read_rows(sys.argv[3]))


if __name__ == "__main__":
    main()
