#!/usr/bin/env python3
"""Score `run` and other gates on small projects that are really run.

    bench/running/main.py build/flaky-detector [--part verdicts|overhead|minute]...

Needs Linux, git and the runners of scripts/install-test-tools. The flakes are truly random, so no
two runs give the same counts.
"""

from __future__ import annotations

import argparse
import resource
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from baselines import Baseline, record_baseline
from changes import always_failing, flakier, harmless
from gates import GATES
from go_runner import Go
from minute import print_minute
from mocha_runner import Mocha
from overhead import print_overhead
from pytest_runner import Pytest
from suites import base_suite
from trials import Examiner, Trial, print_misses, print_scores

RUNNERS = {runner.name: runner for runner in (Pytest(), Go(), Mocha())}
PARTS = ["verdicts", "overhead", "minute"]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("binary", type=lambda path: str(Path(path).resolve()))
    for flag, choices in {
        "--part": PARTS,
        "--runner": list(RUNNERS),
        "--gate": [gate.name for gate in GATES],
    }.items():
        parser.add_argument(flag, choices=choices, action="append", help="by default, all")
    for flag, default, meaning in [
        ("--history", 100, "runs of the base commit, for each runner"),
        ("--always", 1, "trials of each bug that always fails, for each runner"),
        ("--flakier", 1, "trials of each bug that only makes a test flakier, for each runner"),
        ("--harmless", 34, "harmless changes for each runner"),
        ("--overhead-rounds", 11, "timings of each green run"),
        ("--large", 1200, "tests in a second suite for the overhead, or 0 for none"),
        ("--minute-rounds", 4, "runs of each suite of a minute"),
        ("--jobs", 1, "trials at once"),
    ]:
        parser.add_argument(
            flag, type=int, default=default, metavar="N", help=f"{meaning} [{default}]"
        )
    parser.add_argument("--only", default="", metavar="TEXT", help="changes with this in the title")
    parser.add_argument(
        "--pause",
        type=float,
        default=0,
        metavar="SECONDS",
        help="sleep in each test of the verdicts; at 0.2 a suite is too long to be re-run whole",
    )
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder for the misses")
    options = parser.parse_args()
    if options.keep and options.keep.exists():
        parser.error(f"{options.keep} exists")
    return options


def record_baselines(
    options: argparse.Namespace, work: Path, tests: int, runs: int
) -> list[Baseline]:
    def record(name: str) -> Baseline:
        print(f"Running {tests} tests {runs} times with {name}", file=sys.stderr)
        return record_baseline(work / f"{name}-{tests}", RUNNERS[name], base_suite(tests), runs)

    with ThreadPoolExecutor(options.jobs) as pool:
        return list(pool.map(record, options.runner or RUNNERS))


def try_changes(options: argparse.Namespace, work: Path, baselines: list[Baseline]) -> list[Trial]:
    gates = [gate for gate in GATES if not options.gate or gate.name in options.gate]
    examiner = Examiner(options.binary, work, gates, options.pause, options.keep)
    cases = [
        (baseline, change)
        for baseline in baselines
        for change in [
            *list(always_failing(baseline.suite)) * options.always,
            *list(flakier(baseline.suite)) * options.flakier,
            *harmless(baseline.suite, options.harmless),
        ]
        if baseline.runner.can_express(change.suite) and options.only in change.title
    ]

    def try_case(number: int) -> list[Trial]:
        baseline, change = cases[number - 1]
        print(f"{number}/{len(cases)} {baseline.runner.name}: {change.title}", file=sys.stderr)
        return examiner.try_change(number, baseline, change)

    with ThreadPoolExecutor(options.jobs) as pool:
        return [one for some in pool.map(try_case, range(1, len(cases) + 1)) for one in some]


def main() -> None:
    options = parse_options()
    parts = options.part or PARTS
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        baselines = record_baselines(options, work, len(base_suite().features), options.history)
        if "verdicts" in parts:
            trials = try_changes(options, work, baselines)
            print_scores(trials)
            print_misses(trials)
        if "overhead" in parts:
            runs = max(1, options.history // 20)
            large = record_baselines(options, work, options.large, runs) if options.large else []
            print_overhead(options.binary, work, baselines + large, options.overhead_rounds)
        if "minute" in parts:
            print_minute(options.binary, work, baselines, options.minute_rounds)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"Took {(usage.ru_utime + usage.ru_stime) / 60:.1f} CPU minutes", file=sys.stderr)


if __name__ == "__main__":
    main()
