"""The ways to decide a build. Each runs the tests afresh, and so has its own luck."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from subprocess import CompletedProcess

from baselines import write_run_json
from checkouts import BRANCH, PULL_REQUEST, Checkout
from go_runner import Go

GATE_FAILED = 3


@dataclass(frozen=True)
class Job:
    binary: str
    checkout: Checkout
    history: Path


@dataclass(frozen=True)
class Decision:
    """`blamed` are the tests that were not excused, and `grounds` is for people."""

    result: CompletedProcess[str]
    blamed: list[str]
    grounds: str

    @property
    def green(self) -> bool:
        return self.result.returncode == 0


def our_decision(result: CompletedProcess[str]) -> Decision:
    if result.returncode not in (0, GATE_FAILED):
        return Decision(result, [], f"exit status {result.returncode}: {result.stderr[-200:]!r}")
    report = json.loads(result.stdout)
    grounds = [
        f"{one['id'].split('::')[-1]} {one['ground']}"
        + (f" ({letters(one['attempt_log'])})" if "attempt_log" in one else "")
        for one in report["failures"]
    ]
    blamed = [one["id"] for one in report["failures"] if one["blame"] in ("new", "mass")]
    objections = [] if blamed else report["gate"]["objections"]
    return Decision(result, blamed, "; ".join(grounds + objections) or "nothing failed")


def letters(attempts: list[dict[str, str]]) -> str:
    return "".join(attempt["outcome"][0].upper() for attempt in attempts)


def their_decision(result: CompletedProcess[str], failed: list[str]) -> Decision:
    return Decision(result, failed, ", ".join(failed) or f"exit status {result.returncode}")


def run_command(job: Job, with_history: bool) -> list[str]:
    flags = ["--format", "json", "--output-dir", str(job.checkout.folder / "results")]
    history = ["--history", str(job.history)] if with_history else []
    return [job.binary, "run", *flags, *history, "--", *job.checkout.command()]


def run_with_history(job: Job) -> Decision:
    return our_decision(job.checkout.execute(*run_command(job, with_history=True)))


def run_without_history(job: Job) -> Decision:
    return our_decision(job.checkout.execute(*run_command(job, with_history=False)))


def history_only(job: Job) -> Decision:
    """It is told all that the Action would tell it: the diff, and the test step's outcome."""
    checkout, runner = job.checkout, job.checkout.runner
    current, diff = checkout.folder / "current", checkout.folder / "change.diff"
    commit = checkout.git("rev-parse", "HEAD").strip()
    write_run_json(
        current, datetime.now(UTC), id="0", commit=commit, branch=BRANCH, pull_request=PULL_REQUEST
    )
    diff.write_text(checkout.git("diff", "main"))
    step = checkout.execute(*runner.reporting_command(checkout.suite, current / runner.report_name))
    outcome = "failure" if step.returncode else "success"
    flags = [f"--current={current}", f"--diff={diff}", f"--test-outcome={outcome}", "--format=json"]
    return our_decision(
        checkout.execute(job.binary, "scan", job.history, *flags, "--fail-on=new-failures")
    )


def rerunfailures(job: Job) -> Decision:
    result = job.checkout.execute(*job.checkout.command(), "-p", "rerunfailures", "--reruns", "2")
    return their_decision(result, re.findall(r"^FAILED (\S+)", result.stdout, re.MULTILINE))


def gotestsum(job: Job) -> Decision:
    """With its default of two re-runs."""
    events = job.checkout.folder / "gotestsum.json"
    flags = ["--rerun-fails", "--packages=./...", f"--jsonfile={events}"]
    result = job.checkout.execute("gotestsum", *flags, "--", *Go().flags(job.checkout.suite))
    lines = events.read_text().splitlines()
    last = {one["Test"]: one["Action"] for one in map(json.loads, lines) if "Test" in one}
    return their_decision(result, [test for test, action in last.items() if action == "fail"])


@dataclass(frozen=True)
class Gate:
    name: str
    title: str
    decide: Callable[[Job], Decision]
    only_for: str = ""


GATES = [
    Gate("run", "`run`, with a history", run_with_history),
    Gate("first-day", "`run`, without", run_without_history),
    Gate("scan", "`scan --fail-on new-failures`", history_only),
    Gate("rerunfailures", "`pytest --reruns 2`", rerunfailures, only_for="pytest"),
    Gate("gotestsum", "`gotestsum --rerun-fails`", gotestsum, only_for="go"),
]
