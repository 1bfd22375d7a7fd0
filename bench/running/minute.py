"""How long the verdict takes when three flakes fail in a suite of a minute."""

from __future__ import annotations

import itertools
import statistics
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from baselines import Baseline
from checkouts import Checkout
from gates import Job, our_decision, run_command
from suites import FLAKES
from tables import print_table

MOST_SHARE = 0.25
# A 2% flake is too often missing from the history to count as known.
TRIPLES = list(itertools.combinations([name for name in FLAKES if FLAKES[name] >= 0.05], 3))
SECONDS_BETWEEN_STARTS = 2


@dataclass(frozen=True)
class Timing:
    """The first run ends with its last test, so the runner's exit counts against the verdict."""

    first_run: float
    verdict: float
    green: bool
    grounds: str

    @property
    def share(self) -> float:
        return self.verdict / self.first_run


def measure(
    binary: str, work: Path, baseline: Baseline, with_history: bool, failing: Sequence[str]
) -> Timing:
    tests = len(baseline.suite.features)
    with tempfile.TemporaryDirectory(dir=work) as folder:
        checkout = Checkout(Path(folder), baseline.runner, baseline.suite, pause=60 / tests)
        checkout.open_pull_request(baseline.suite.edit("invoice3", refactored=True))
        job = Job(binary, checkout, baseline.write_history(binary, checkout.folder))
        checkout.cue(failing)
        started = time.time()
        result = checkout.execute(*run_command(job, with_history))
        ended = time.time()
        last_test = checkout.take_attempts()[tests - 1].ended
    decision = our_decision(result)
    return Timing(last_test - started, ended - last_test, decision.green, decision.grounds)


def summary(timings: list[Timing]) -> list[str]:
    shares = [timing.share for timing in timings]
    return [
        f"{statistics.median(timing.first_run for timing in timings):.0f} s",
        f"{statistics.median(timing.verdict for timing in timings):.0f} s",
        f"{statistics.median(shares):.2f} ({min(shares):.2f} to {max(shares):.2f})",
        f"{sum(share <= MOST_SHARE for share in shares)} of {len(shares)}",
        f"{sum(timing.green for timing in timings)} of {len(timings)}",
    ]


def print_minute(binary: str, work: Path, baselines: Sequence[Baseline], rounds: int) -> None:
    """The suites only sleep, so all run at once, each round with another three flakes."""
    rows: dict[tuple[str, str], list[Future[Timing]]] = {}
    with ThreadPoolExecutor(2 * len(baselines) * rounds) as pool:
        for with_history, baseline in itertools.product((True, False), baselines):
            row = rows.setdefault((baseline.runner.name, "with" if with_history else "without"), [])
            for failing in itertools.islice(itertools.cycle(TRIPLES), rounds):
                row.append(pool.submit(measure, binary, work, baseline, with_history, failing))
                time.sleep(SECONDS_BETWEEN_STARTS)
    timings = {key: [future.result() for future in row] for key, row in rows.items()}
    print_table(
        f"Three flakes in a minute, medians of {rounds}",
        ["Runner", "History", "First run", "Verdict", "Share", f"At most {MOST_SHARE}", "Green"],
        ([*key, *summary(row)] for key, row in timings.items()),
    )
    print_table(
        "Slow or red",
        ["Runner", "History", "Share", "Grounds"],
        (
            [*key, f"{timing.share:.2f}", timing.grounds]
            for key, row in timings.items()
            for timing in row
            if timing.share > MOST_SHARE or not timing.green
        ),
    )
