#!/usr/bin/env python3
"""Count causes from time and order on simulated repositories: false ones, and planted ones."""

import argparse
import json
import random
import subprocess
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

from simulation import Push, Settings, Simulation, test_id

SCENARIOS = {
    "one order": (Settings(tests=300, flaky_share=0.15), 1),
    "busy, one order": (Settings(tests=300, flaky_share=0.15, pulls_a_day=15, rates=(0.1, 0.5)), 1),
    "three orders": (Settings(tests=300, flaky_share=0.15), 3),
    "shuffled": (Settings(tests=300, flaky_share=0.15), 10_000),
}
NIGHTLY, POLLUTER, VICTIM = 297, 298, 299


class Planted(Simulation):
    """NIGHTLY also fails in two hours of the day, and VICTIM straight after POLLUTER."""

    def __init__(self, settings: Settings, seed: int, orders: int) -> None:
        super().__init__(replace(settings, variants=1), seed)
        for test in (NIGHTLY, POLLUTER, VICTIM):
            self.flakes.pop(test, None)
            self.recent_flakes.pop(test, None)
        self.orders = orders
        self.polluted = False

    def job(self, push: Push, variant: str, counted: bool) -> tuple[dict[int, str], dict[int, str]]:
        children, blame = super().job(push, variant, counted)
        self.polluted = self.random.random() < 0.1
        for test, fails in ((NIGHTLY, push.day % 1 < 2 / 24), (VICTIM, self.polluted)):
            if fails:
                children.setdefault(test, '<flakyFailure message="AssertionError"/>')
        return children, blame

    def order(self) -> list[int]:
        others = list(range(POLLUTER))
        random.Random(self.random.randrange(self.orders)).shuffle(others)
        return [*others, POLLUTER, VICTIM] if self.polluted else [POLLUTER, *others, VICTIM]


def signs_of(binary: str, folder: Path) -> dict[str, str]:
    """What the history gave each flaky test's cause."""
    command = [binary, str(folder / "history"), "--format=json", f"--repo-root={folder}"]
    return {
        test["id"]: " ".join(
            one["text"] for one in test["diagnosis"]["evidence"] if one["kind"] == "history"
        )
        for test in json.loads(subprocess.check_output(command))["tests"]
        if test["status"] == "flaky"
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    print("| Repository | False causes | Planted hours found | Planted order found |")
    print("|---|--:|--:|--:|")
    for name, (settings, orders) in SCENARIOS.items():
        count: Counter[str] = Counter()
        for seed in range(101, 101 + arguments.seeds):
            with tempfile.TemporaryDirectory() as folder:
                Planted(settings, seed, orders).write(Path(folder))
                signs = signs_of(arguments.binary, Path(folder))
            count["hours"] += "certain times" in signs.pop(test_id(NIGHTLY), "")
            count["order"] += "one particular test" in signs.pop(test_id(VICTIM), "")
            count["flaky"] += len(signs)
            count["false"] += sum(
                "certain times" in text or "It fails after" in text or "together" in text
                for text in signs.values()
            )
        cells = [
            f"{count['false']} of {count['flaky']}",
            *(f"{count[kind]} of {arguments.seeds}" for kind in ("hours", "order")),
        ]
        print("|", name, "|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
