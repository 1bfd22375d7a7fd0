#!/usr/bin/env python3
"""Score verdicts and blame on simulated histories.

Usage: verdicts.py BINARY [--seeds N]
"""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from simulation import Settings, Simulation

SCENARIOS = {
    "busy": Settings(),
    "one variant": Settings(variants=1),
    "quiet": Settings(variants=1, commits_a_day=1.2, pulls_a_day=0.8, rates=(0.05, 0.3)),
    "retrying": Settings(retries=2),
    "nobody re-runs": Settings(reruns=0),
    "frequent outages": Settings(outages=0.1),
}
COLUMNS = {
    "Precision": "precision",
    "Recall": "recall",
    "Precision of `flips`": "flips precision",
    "Own failures called `new`": "new",
    "Flakes called `flaky`": "flaky",
}


def scan(binary: str, *arguments: str | Path) -> Any:
    command = [binary, "--format", "json", *map(str, arguments)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def flagged(binary: str, *arguments: str | Path) -> set[str]:
    return {test["id"] for test in scan(binary, *arguments)["tests"] if test["status"] == "flaky"}


def score(binary: str, settings: Settings, seed: int, folder: Path) -> Counter[tuple[str, bool]]:
    """How often each measure's question was answered rightly and wrongly."""
    truth = Simulation(settings, seed).write(folder)
    history = folder / "history.bin"
    subprocess.run(
        [binary, "merge", folder / "history", "-o", history], capture_output=True, check=True
    )
    found = flagged(binary, history)
    answers = Counter(("precision", test in truth.flaky) for test in found)
    answers.update(("recall", test in found) for test in truth.findable)
    answers.update(
        ("flips precision", test in truth.flaky)
        for test in flagged(binary, history, "--rule", "flips")
    )
    for run, expected in truth.blame.items():
        failures = (
            scan(binary, history, "--current", folder / "current" / run)["failures"]
            if expected
            else []
        )
        answers.update(
            (expected[one["id"]], one["blame"] == expected[one["id"]]) for one in failures
        )
    return answers


def share(answers: Counter[tuple[str, bool]], measure: str) -> str:
    total = answers[measure, True] + answers[measure, False]
    return f"{answers[measure, True] / total:.3f} of {total}" if total else "none"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    print("| Repository |", " | ".join(COLUMNS), "|\n|" + " --- |" * (len(COLUMNS) + 1))
    for name, settings in SCENARIOS.items():
        answers: Counter[tuple[str, bool]] = Counter()
        for seed in range(1, arguments.seeds + 1):
            with tempfile.TemporaryDirectory() as folder:
                answers += score(arguments.binary, settings, seed, Path(folder))
        print(
            "|",
            name,
            "|",
            " | ".join(share(answers, one) for one in COLUMNS.values()),
            "|",
            flush=True,
        )


if __name__ == "__main__":
    main()
