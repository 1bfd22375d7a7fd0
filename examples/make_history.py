"""Writes history/ and current/ by running pytest on shop/ as two weeks of CI would have.

Usage: python examples/make_history.py
"""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

HERE = Path(__file__).resolve().parent
START = datetime(2026, 3, 2, 9, 0, tzinfo=UTC)
# A file of the shop, some text in it, and what a commit made of that text.
MISTAKES = {
    "tax": ("shop/tax.py", '"FR": 20', '"FR": 2'),
    "sum": ("shop/cart.py", "sum(prices)", "max(prices, default=0)"),
    "rounding": ("shop/cart.py", ") // 100", ") / 100"),
}


@dataclass(frozen=True)
class Run:
    seed: int
    pull_request: int | None = None
    mistakes: tuple[str, ...] = ()
    rerun: bool = False


HISTORY = [
    Run(1),
    Run(3),
    Run(2, rerun=True),
    Run(18),
    Run(4),
    # The author breaks a test, mends it and breaks it again: flips, but no flake.
    Run(5, pull_request=41, mistakes=("sum",)),
    Run(6, pull_request=41),
    Run(7, pull_request=41, mistakes=("sum",)),
    Run(8, pull_request=41),
    Run(10),
    Run(25),
    Run(9, rerun=True),
    Run(11),
    Run(12, rerun=True),
    Run(26),
    # A mistake reaches main and stays: broken, not flaky.
    Run(13, mistakes=("tax",)),
    Run(14, mistakes=("tax",)),
    Run(15, mistakes=("tax",)),
    Run(20, mistakes=("tax",)),
]
CURRENT = Run(16, pull_request=42, mistakes=("tax", "rounding"))


def report_of(run: Run) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        shop = Path(shutil.copytree(HERE / "shop", Path(scratch) / "shop"))
        for path, right, wrong in (MISTAKES[name] for name in run.mistakes):
            (shop / path).write_text((shop / path).read_text().replace(right, wrong))
        subprocess.run(
            [sys.executable, "-m", "pytest", "--tb=short", "--junitxml=junit.xml"],
            cwd=shop,
            env={**os.environ, "SHOP_SEED": str(run.seed)},
            capture_output=True,
            check=False,
        )
        report = (shop / "junit.xml").read_text()
    # Without what differs from one machine or moment to the next.
    report = re.sub(r' (hostname|timestamp|time)="[^"]*"', "", report)
    return re.sub("<(testcase|/testsuite)\\b", r"\n<\1", report) + "\n"


def main() -> None:
    shutil.rmtree(HERE / "history", ignore_errors=True)
    run_id, started = 1000, START
    for run in [*HISTORY, CURRENT]:
        run_id += 0 if run.rerun else 1
        started += timedelta(minutes=20) if run.rerun else timedelta(hours=17)
        name = f"run-{run_id}-rerun" if run.rerun else f"run-{run_id}"
        folder = HERE / "current" if run is CURRENT else HERE / "history" / name
        folder.mkdir(parents=True, exist_ok=True)
        metadata = {
            "id": str(run_id),
            "attempt": 2 if run.rerun else 1,
            "commit": hashlib.sha1(str(run_id).encode()).hexdigest(),
            "branch": f"change-{run.pull_request}" if run.pull_request else "main",
            "pull_request": run.pull_request,
            "started_at": f"{started:%Y-%m-%dT%H:%M:%SZ}",
        }
        (folder / "run.json").write_text(json.dumps(metadata) + "\n")
        (folder / "junit.xml").write_text(report_of(run))


if __name__ == "__main__":
    main()
