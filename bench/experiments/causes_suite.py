#!/usr/bin/env python3
"""Reproduce each test of the really flaky suite in bench/causes, from nothing but its name.

Usage: causes_suite.py BINARY [--budget 40] [LANGUAGE...]
Needs pytest, Node.js 20 and Go.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

SUITE = Path(__file__).resolve().parents[1] / "causes" / "suite"
LANGUAGES = {"test_p": "python", "j": "javascript", "TestG": "go"}
NODE = "node --test-reporter=junit --test-reporter-destination={} {} test/board.test.mjs"
# What each condition may rightly be found for. Plain repeats are never wrong.
LABELS_OF = {
    "order": {"order-dependency"},
    "leftovers": {"resource"},
    "hash seed": {"unordered-collection", "randomness", "floating-point"},
    "random seed": {"randomness"},
    "time zone": {"clock"},
    "locale": {"environment"},
    "terminal width": {"environment"},
    "file permissions": {"environment"},
    "parallel workers": {"resource", "concurrency"},
    "slowness": {"timing", "concurrency", "clock"},
}


def arguments_for(language: str, work: Path) -> list[str]:
    if language == "go":
        return ["--", "go", "test"]
    if language == "python":
        options = ["-q", "-p", "no:cacheprovider", "-c", os.devnull, "--rootdir=."]
        return ["--", sys.executable, "-m", "pytest", *options, "tests"]
    retry = NODE.format("{report}", "--test-name-pattern={pattern}")
    command = NODE.format(work / "report.xml", "").split()
    return ["--reports", "report.xml", "--retry-command", retry, "--", *command]


def detector(binary: Path, language: str, *words: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder) / "suite"
        subprocess.run(["cp", "-r", SUITE / language, work], check=True)
        env = {"SUITE_PORT": "0", "SUITE_FOLDER": folder, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        done = subprocess.run(
            [binary, *words, "--format=json", *arguments_for(language, work)],
            cwd=work,
            env=os.environ | env,
            capture_output=True,
            check=False,
        )
    if not done.stdout:
        sys.exit(done.stderr.decode())
    report: dict[str, Any] = json.loads(done.stdout)
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("languages", nargs="*", default=list(LANGUAGES.values()))
    parser.add_argument("--budget", default="40")
    arguments = parser.parse_args()
    with (SUITE / "labels.csv").open() as file:
        labels = {row["test"]: row["cause"] for row in csv.DictReader(file)}

    counts = {"right": 0, "wrong": 0, "not reproduced": 0}
    for test, label in labels.items():
        language = LANGUAGES[test.rstrip("0123456789")]
        if language not in arguments.languages:
            continue
        started = time.monotonic()
        words = ["reproduce", test, "--budget", arguments.budget]
        found = detector(arguments.binary.resolve(), language, *words)
        condition = found["condition"] or ""
        is_right = condition.startswith("plain") or label in LABELS_OF.get(
            condition.split(":")[0], ()
        )
        result = "right" if is_right else "wrong" if condition else "not reproduced"
        counts[result] += 1
        share = f"{found['failures']}/{found['runs']}"
        took = time.monotonic() - started
        print(f"{test} {label}: {result}, {share} in {took:.0f} s {condition}", flush=True)
    print(", ".join(f"{count} {name}" for name, count in counts.items()))


if __name__ == "__main__":
    main()
