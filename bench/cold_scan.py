#!/usr/bin/env python3
"""Time a scan of 280 reports of 5,000 tests against a bare parse, and check how it scales.

    bench/cold_scan.py build/flaky-detector [REFERENCE-COMMAND]

Needs a C++ compiler, pugixml and GNU time. Exits 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import itertools
import os
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from simulation import FIRST_DAY, WINDOW_DAYS, Settings, Simulation, junit_report

RUNS = 280
TESTS = 5000


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.cpu_seconds:.2f} s of CPU, {self.megabytes:.0f} MB"


def write_reports(folder: Path, runs: int, tests: int, padding: int = 0) -> Path:
    """One file a run, which the reference can read too. `padding` is captured output, in bytes."""
    folder.mkdir()
    settings = Settings(
        tests=tests, days=WINDOW_DAYS, variants=1, commits_a_day=runs / WINDOW_DAYS, pulls_a_day=0
    )
    simulation = Simulation(settings, seed=1)
    output = f"<system-out>{'a line of output ' * (padding // 17)}</system-out></testsuite>"
    for run, push, variant in itertools.islice(simulation.jobs(), runs):
        report = junit_report(tests, simulation.job(push, variant, counted=False)[0])
        started = (FIRST_DAY + timedelta(days=push.day)).isoformat(timespec="seconds")
        report = report.replace('name="pytest"', f'name="pytest" timestamp="{started}"', 1)
        (folder / f"run-{run}.xml").write_text(report.replace("</testsuite>", output))
    return folder


def run_once(command: list[str]) -> Cost:
    start = time.perf_counter()
    result = subprocess.run(
        ["time", "-f", "%U %S %M", *command],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        check=True,
    )
    seconds = time.perf_counter() - start
    user, system, kilobytes = map(float, result.stderr.splitlines()[-1].split())
    return Cost(seconds, user + system, kilobytes / 1024)


def best_of(rounds: int, *commands: list[str]) -> list[Cost]:
    """The commands take turns, so that a busy moment falls on all of them."""
    costs = [[run_once(command) for command in commands] for _ in range(rounds)]
    return [min(column, key=lambda cost: cost.seconds) for column in zip(*costs, strict=True)]


def build_bare_parse(work: Path) -> str:
    source = Path(__file__).with_name("bare_parse.cpp")
    program = str(work / "bare-parse")
    compiler = os.environ.get("CXX", "c++")
    flags = ["-std=c++20", "-O2", "-static"]
    subprocess.run([compiler, *flags, source, "-lpugixml", "-o", program], check=True)
    return program


def meets(
    label: str,
    ratio: float,
    *,
    at_most: float = float("inf"),
    at_least: float = 0,
    unit: str = "times",
) -> bool:
    met = at_least <= ratio <= at_most
    target = f"at least {at_least}" if at_least else f"at most {at_most}"
    print(f"{label}: {ratio:.2f} {unit} ({target}) {'ok' if met else 'MISSED'}")
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("reference", nargs="?", help="the Python flaky-detector's command")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        full = write_reports(work / "full", RUNS, TESTS)
        folders = [
            full,
            write_reports(work / "few-runs", RUNS // 10, TESTS),
            write_reports(work / "few-tests", RUNS, TESTS // 10),
            write_reports(work / "padded", RUNS // 10, TESTS, padding=4_000_000),
            write_reports(work / "more-padded", RUNS // 2, TESTS, padding=4_000_000),
        ]
        files = sorted(full.iterdir())
        size = sum(file.stat().st_size for file in files) / 1e6
        print(
            f"{RUNS} runs of {TESTS:,} tests, {size:.0f} MB, {len(os.sched_getaffinity(0))} cores"
        )
        bare, scan, few_runs, few_tests, padded, more_padded = best_of(
            options.rounds,
            [build_bare_parse(work), *map(str, files)],
            *([options.binary, str(folder)] for folder in folders),
        )
        print(f"bare pugixml: {bare}\nscan:         {scan}")
        print(f"scan of 120 MB and of 600 MB, mostly captured output: {padded}; {more_padded}")
        results = [
            meets("scan / bare pugixml", scan.seconds / bare.seconds, at_most=1),
            meets("ten times the runs", scan.seconds / few_runs.seconds, at_most=12),
            meets("ten times the tests", scan.seconds / few_tests.seconds, at_most=12),
            meets(
                "memory for five times the bytes",
                more_padded.megabytes / padded.megabytes,
                at_most=1.25,
            ),
        ]
        if options.reference:
            reference = run_once([*shlex.split(options.reference), str(full)])
            print(f"reference:    {reference}")
            results.append(
                meets("reference / scan", reference.seconds / scan.seconds, at_least=100)
            )
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
