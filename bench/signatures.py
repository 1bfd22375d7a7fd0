#!/usr/bin/env python3
"""Measure how signatures group the real failures of two public data sets.

    bench/signatures.py build/flaky-detector RATIS-CI FLAKERAKE

RATIS-CI holds failures.jsonl.gz, parsed from github.com/adoroszlai/ratis-build-results. FLAKERAKE
holds categorized-failure-ids.csv.gz, from the data of github.com/gmu-swe/flakerake.

Neither says which failures share a cause, so each is scored on a stand-in: for Ratis, the
innermost exception's type and the method that threw it; for FlakeRake, its authors' categories.
"""

from __future__ import annotations

import csv
import gzip
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr


@dataclass(frozen=True)
class Failure:
    test: str
    message: str
    trace: str
    kind: Hashable


def throwing_place(trace: str) -> tuple[str, str]:
    cause = trace.rpartition("Caused by: ")[2]
    frames = re.findall(r"at (org\.apache\.ratis\.[\w.$]+)", cause)
    own = [frame for frame in frames if not re.search("Preconditions|JavaUtils", frame)]
    return re.split(r"[:\s]", cause)[0], re.sub(r"\d+", "", own[0]) if own else ""


def ratis(folder: Path) -> list[Failure]:
    with gzip.open(folder / "failures.jsonl.gz", "rt") as lines:
        rows = [json.loads(line) for line in lines]
    return [
        Failure(
            f"{r['test_class']}#{r['test']}", r["message"], r["trace"], throwing_place(r["trace"])
        )
        for r in rows
    ]


def flakerake(folder: Path) -> list[Failure]:
    with gzip.open(folder / "categorized-failure-ids.csv.gz", "rt") as lines:
        rows = list(csv.reader(lines))[1:]
    return [Failure(row[0], row[2], "", tuple(row[3:])) for row in rows]


def signatures(binary: str, failures: list[Failure]) -> list[str]:
    cases = "".join(
        f"<testcase classname='c{index}' name={quoteattr(one.test.rpartition('#')[2])}>"
        f"<failure message={quoteattr(one.message)}>{escape(one.trace)}</failure></testcase>"
        for index, one in enumerate(failures)
    )
    with tempfile.NamedTemporaryFile("w", suffix=".xml") as report:
        report.write(f"<testsuite>{cases}</testsuite>")
        report.flush()
        shown = subprocess.check_output([binary, "inspect", report.name, "--format", "json"])
    return [test["signature"] or "" for test in json.loads(shown)["tests"]]


def pairs(keys: Iterable[Hashable]) -> int:
    return sum(count * (count - 1) // 2 for count in Counter(keys).values())


def score(label: str, failures: list[Failure], groups: list[str]) -> None:
    """Blame compares the failures of one test, so joining is scored within a test."""
    rows = [(one.test, one.kind, group) for one, group in zip(failures, groups, strict=True)]
    right = pairs(rows)
    alike = pairs((test, kind) for test, kind, _ in rows)
    joined = pairs((test, group) for test, _, group in rows)
    across = pairs(row[1:] for row in rows) / pairs(groups)
    print(
        f"  {label:13} {len(set(groups)):4} groups; within a test, {right / alike:6.1%} of "
        f"{alike:,} like pairs joined, and {right / joined:6.1%} of joined pairs alike; "
        f"across tests, {across:6.1%} of joined pairs alike"
    )


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    for name, failures in [
        ("Ratis", ratis(Path(sys.argv[2]))),
        ("FlakeRake", flakerake(Path(sys.argv[3]))),
    ]:
        print(f"{name}: {len(failures):,} failures")
        score("exact message", failures, [one.message for one in failures])
        score("type alone", failures, [one.message.partition(":")[0] for one in failures])
        score("signature", failures, signatures(sys.argv[1], failures))


if __name__ == "__main__":
    main()
