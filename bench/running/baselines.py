"""A base commit, with the reports of really running it many times."""

from __future__ import annotations

import json
import random
import shutil
import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from checkouts import Checkout
from runner import Runner
from suites import Suite

SPAN = timedelta(days=7)


@dataclass(frozen=True)
class Baseline:
    runner: Runner
    suite: Suite
    commit: str
    reports: list[Path]

    def write_history(self, binary: str, folder: Path) -> Path:
        """Dates the runs over the last week, in a new order each time.

        The runs are independent, so any order is as true as the real one. With a single order,
        how the history happens to end would decide every trial alike.
        """
        runs, history, now = folder / "runs", folder / "history.fdh", datetime.now(UTC)
        for number, report in enumerate(random.sample(self.reports, len(self.reports)), start=1):
            run = runs / str(number)
            started = now - SPAN * number / len(self.reports)
            write_run_json(run, started, id=str(number), commit=self.commit, branch="main")
            (run / self.runner.report_name).hardlink_to(report)
        subprocess.run([binary, "merge", runs, "-o", history], capture_output=True, check=True)
        shutil.rmtree(runs)
        return history


def write_run_json(folder: Path, started: datetime, **keys: str | int) -> None:
    folder.mkdir(parents=True)
    (folder / "run.json").write_text(
        json.dumps(keys | {"started_at": started.isoformat(timespec="seconds")})
    )


def record_baseline(folder: Path, runner: Runner, suite: Suite, runs: int) -> Baseline:
    checkout = Checkout(folder, runner, suite)
    reports = [folder / f"{number}-{runner.report_name}" for number in range(runs)]
    for report in reports:
        result = checkout.execute(*runner.reporting_command(suite, report))
        if len(checkout.take_attempts()) != len(suite.features):
            raise SystemExit(
                f"{runner.name} did not run the suite:\n{result.stdout}{result.stderr}"
            )
    return Baseline(runner, suite, checkout.base_commit, reports)
