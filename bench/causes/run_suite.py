#!/usr/bin/env python3
"""Run the really flaky suite, diagnose its reports and score the causes.

Usage: run_suite.py BINARY WORK [--rounds 24] [--part tuning|held-out|all]
Needs pytest, Node.js 20 and Go. Reports already in WORK are reused.
"""

import argparse
import contextlib
import csv
import json
import os
import random
import re
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
SUITE = HERE / "suite"
LANGUAGES = ("python", "javascript", "go")
# What differs between the machines of a CI pool.
ODD_SETTINGS = {"COLUMNS": "120", "BOARD_REGION": "us", "LC_ALL": "de_DE.UTF-8"}


@contextlib.contextmanager
def shared_machine() -> Iterator[dict[str, str]]:
    """Give an environment in which another job may hold the port or have left a file behind."""
    env = {name: value for name, value in os.environ.items() if name not in ODD_SETTINGS}
    env |= {name: value for name, value in ODD_SETTINGS.items() if random.random() < 0.35}
    with socket.create_server(("127.0.0.1", 0)) as neighbour, tempfile.TemporaryDirectory() as tmp:
        env |= {"SUITE_PORT": str(neighbour.getsockname()[1]), "SUITE_FOLDER": tmp}
        if random.random() > 0.35:
            neighbour.close()
        if random.random() < 0.35:
            Path(tmp, "export").touch()
        yield env | {"PYTHONDONTWRITEBYTECODE": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


def command_for(language: str, work: Path, report: Path) -> list[str]:
    if language == "go":
        program = [str(work / "depot.test"), "-test.v=test2json", "-test.shuffle=on"]
        return ["go", "tool", "test2json", "-t", "-p", "depot", *program]
    if language == "javascript":
        return ["node", "--test-reporter=junit", "test/board.test.mjs"]
    tests = [
        f"tests/{file.name}::{name}"
        for file in (SUITE / "python" / "tests").glob("test_*.py")
        for name in re.findall(r"^def (test_\w+)", file.read_text(), re.MULTILINE)
    ]
    random.shuffle(tests)
    options = ["-q", "-p", "no:cacheprovider", "-c", os.devnull, "--rootdir=."]
    return [sys.executable, "-m", "pytest", *options, f"--junitxml={report}", *tests]


def run_rounds(language: str, work: Path, rounds: int) -> None:
    if language == "go" and not (work / "depot.test").exists():
        subprocess.run(
            ["go", "test", "-c", "-o", work / "depot.test"], cwd=SUITE / "go", check=True
        )
    for number in range(rounds):
        folder = work / language / f"run-{number:03}"
        if (folder / "run.json").exists():
            continue
        folder.mkdir(parents=True, exist_ok=True)
        report = folder / ("report.json" if language == "go" else "report.xml")
        with shared_machine() as env:
            done = subprocess.run(
                command_for(language, work, report),
                cwd=SUITE / language,
                env=env,
                umask=random.choice([0o022, 0o022, 0o077]),
                capture_output=True,
                check=False,
            )
        if language != "python":
            report.write_bytes(done.stdout)
        run = {"id": str(number), "commit": "0" * 40, "branch": "main"}
        (folder / "run.json").write_text(json.dumps(run))


def diagnose(binary: Path, language: str, work: Path) -> dict[str, Any]:
    command: list[str | Path] = [
        binary,
        "diagnose",
        work / language,
        "--repo-root",
        SUITE / language,
    ]
    output = subprocess.run([*command, "--format", "json"], stdout=subprocess.PIPE, check=True)
    tests = json.loads(output.stdout)["tests"]
    return {test["id"].split("::")[-1]: test for test in tests if test["status"] == "flaky"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--rounds", type=int, default=24)
    parser.add_argument("--part", choices=["tuning", "held-out", "all"], default="all")
    arguments = parser.parse_args()
    work = arguments.work.resolve()
    work.mkdir(parents=True, exist_ok=True)

    found: dict[str, Any] = {}
    for language in LANGUAGES:
        run_rounds(language, work, arguments.rounds)
        found |= diagnose(arguments.binary, language, work)
    with (SUITE / "labels.csv").open() as file:
        labels = [row for row in csv.DictReader(file) if arguments.part in ("all", row["part"])]

    counts = {"right": 0, "wrong": 0, "unknown": 0}
    for row in labels:
        if row["test"] not in found:
            print(f"{row['test']}: did not flake in these rounds, and is left out")
            continue
        cause = found[row["test"]]["cause"]
        result = "right" if cause == row["cause"] else cause if cause == "unknown" else "wrong"
        counts[result] += 1
        if result != "right":
            print(f"{row['test']}: {cause}, not {row['cause']}")
    total = sum(counts.values())
    shares = (f"{count} {name} ({count / total:.0%})" for name, count in counts.items())
    print(f"{total} flaky tests: {', '.join(shares)}")


if __name__ == "__main__":
    main()
