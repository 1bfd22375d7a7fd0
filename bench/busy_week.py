#!/usr/bin/env python3
"""Simulate a week of a busy repository, and measure each step's blames and requests.

    bench/busy_week.py build/flaky-detector [--systems 5] [--shards 6] [--events 70] [--seed 1]

Steps run against the tests' fake GitHub, on loopback. Exits 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import importlib
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from cold_scan import meets

TESTS = Path(__file__).parents[1] / "tests"
sys.path[:0] = [str(TESTS), str(TESTS / "e2e")]
fake: Any = importlib.import_module("fake_github")
busy: Any = importlib.import_module("busy_repository")


def live_a_week(arguments: argparse.Namespace, folder: Path) -> list[bool]:
    with fake.FakeGitHub(secure=False) as github:
        repository = busy.BusyRepository(
            github,
            arguments.binary,
            folder,
            systems=arguments.systems,
            shards=arguments.shards,
            seed=arguments.seed,
        )
        hours = 7 * 24 / arguments.events
        figures = repository.live(arguments.events, hours, 120, github.requests.clear)
        lost = figures.executions - repository.stored_executions()
        print(f"{len(github.runs):,} runs, {len(github.artifacts):,} artifacts")
    print(f"{figures.faults:,} replies failed. Blames: {dict(figures.blames)}")
    for kind, counts in sorted(figures.requests.items()):
        high = statistics.quantiles(counts * 2, n=20)[-1]
        print(
            f"{kind}: {len(counts):,} steps; requests: median {statistics.median(counts):.0f}, "
            f"95% at most {high:.0f}, most {max(counts)}"
        )
    for wrong in figures.wrong:
        print("differs:", *wrong)
    cannot_tell = 100 * figures.cannot_tell / sum(figures.blames.values())
    return [
        meets("results lost", lost, at_most=0, unit="executions"),
        meets("blames that differ", len(figures.wrong), at_most=0, unit="blames"),
        meets("can't tell", cannot_tell, at_most=1, unit="%"),
        meets("green leg", max(figures.requests["green"]), at_most=6, unit="requests"),
        meets(
            "failing leg, median",
            statistics.median(figures.requests["failing"]),
            at_most=20,
            unit="requests",
        ),
    ]


def push_once(binary: Path, folder: Path, systems: int, shards: int) -> bool:
    with fake.FakeGitHub(secure=False) as github:
        repository = busy.BusyRepository(github, binary, folder, systems=systems, shards=shards)
        cost = repository.cost_of_a_push()
    legs = systems * shards
    name = f"a push of {systems} systems by {shards} shards"
    return meets(name, cost, at_most=400 * legs / 30 + (20 if legs < 30 else 0), unit="requests")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("binary", type=lambda text: Path(text).resolve())
    parser.add_argument("parts", nargs="*", default=["push", "week"])
    for name, default in (("systems", 5), ("shards", 6), ("events", 70), ("seed", 1)):
        parser.add_argument(f"--{name}", type=int, default=default)
    arguments = parser.parse_args()
    met: list[bool] = []
    with tempfile.TemporaryDirectory() as folder:
        if "push" in arguments.parts:
            for systems, shards in ((3, 1), (12, 1), (30, 1), (1, 30)):
                met.append(push_once(arguments.binary, Path(folder), systems, shards))
        if "week" in arguments.parts:
            met += live_a_week(arguments, Path(folder))
    return 0 if met and all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
