"""Put each change before each gate, and count who was right."""

from __future__ import annotations

import shutil
import statistics
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from baselines import Baseline
from changes import Change, Kind
from checkouts import Checkout
from gates import GATES, Decision, Gate, Job
from tables import print_table, share


@dataclass(frozen=True)
class Trial:
    """`flaked` and `executions` are from the tests' own log, not from the gate."""

    number: int
    runner: str
    change: Change
    gate: Gate
    decision: Decision
    flaked: bool
    executions: int

    @property
    def right(self) -> bool:
        """A build that is red only for some other test's flake has not caught its bug."""
        if self.change.kind is Kind.HARMLESS:
            return self.decision.green
        victim = self.change.victim
        return not self.decision.green and (
            not victim or any(test.lower().endswith(victim) for test in self.decision.blamed)
        )


@dataclass(frozen=True)
class Examiner:
    binary: str
    work: Path
    gates: Sequence[Gate]
    pause: float
    keep: Path | None

    def try_change(self, number: int, baseline: Baseline, change: Change) -> list[Trial]:
        runner, trials = baseline.runner, []
        with tempfile.TemporaryDirectory(dir=self.work) as folder:
            checkout = Checkout(Path(folder), runner, baseline.suite, self.pause)
            checkout.open_pull_request(change.suite)
            job = Job(self.binary, checkout, baseline.write_history(self.binary, checkout.folder))
            for gate in self.gates:
                if gate.only_for not in ("", runner.name):
                    continue
                decision = gate.decide(job)
                attempts = checkout.take_attempts()
                flaked = any(attempt.unlucky for attempt in attempts)
                trial = Trial(number, runner.name, change, gate, decision, flaked, len(attempts))
                trials.append(trial)
                if self.keep and not trial.right:
                    keep_miss(trial, job, self.keep / f"{number}-{runner.name}")
        return trials


def keep_miss(trial: Trial, job: Job, folder: Path) -> None:
    if not folder.exists():
        shutil.copytree(job.checkout.root, folder / "shop", symlinks=True)
        shutil.copy(job.history, folder)
    result, name = trial.decision.result, trial.gate.name
    (folder / f"{name}.{'txt' if trial.gate.only_for else 'json'}").write_text(result.stdout)
    (folder / f"{name}.log").write_text(result.stderr)


def score(trials: list[Trial]) -> list[str]:
    always, flakier, harmless = ([one for one in trials if one.change.kind is k] for k in Kind)
    suites = [one.executions / len(one.change.suite.features) for one in harmless]
    return [
        share([one.decision.green for one in always]),
        share([one.right for one in flakier]),
        share([one.right for one in harmless]),
        share([one.right for one in harmless if one.flaked]),
        f"{statistics.mean(suites):.1f}" if suites else "",
    ]


def print_scores(trials: list[Trial]) -> None:
    columns = [
        "Always-failing bugs that were green",
        "Flakier-only bugs caught",
        "Harmless changes green",
        "Of those where a flake fired",
        "Suites run for a harmless change",
    ]
    by_gate = {gate: [one for one in trials if one.gate is gate] for gate in GATES}
    by_gate = {gate: own for gate, own in by_gate.items() if own}
    print_table(
        "Verdicts", ["Gate", *columns], ([gate.title, *score(own)] for gate, own in by_gate.items())
    )
    print_table(
        "By runner",
        ["Runner", "Gate", *columns],
        (
            [runner, gate.title, *score(ones)]
            for runner in dict.fromkeys(one.runner for one in trials)
            for gate, own in by_gate.items()
            if (ones := [one for one in own if one.runner == runner])
        ),
    )
    bugs = dict.fromkeys(one.change.title for one in trials if one.change.kind is not Kind.HARMLESS)
    print_table(
        "Bugs caught",
        ["Bug", *(gate.title for gate in by_gate)],
        (
            [bug]
            + [share([t.right for t in own if t.change.title == bug]) for own in by_gate.values()]
            for bug in bugs
        ),
    )


def print_misses(trials: list[Trial]) -> None:
    misses = sorted((one for one in trials if not one.right), key=lambda t: GATES.index(t.gate))
    print_table(
        "Misses",
        ["Gate", "Trial", "Change", "Build", "Grounds"],
        (
            [
                one.gate.title,
                f"{one.number}-{one.runner}",
                f"{one.change.kind.value}: {one.change.title}",
                "green" if one.decision.green else "red",
                one.decision.grounds,
            ]
            for one in misses
        ),
    )
