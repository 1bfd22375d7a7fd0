"""The runs to judge, each with its diff and with the failures whose cause is known."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from itertools import cycle
from pathlib import Path

from mutations import unified_diff
from outcomes import read_outcomes
from recordings import Recording, failed_every_time

README_DIFF = unified_diff("README.md", "A libary.", "A library.")
LINE_NUMBER = re.compile(r"(\.(?:py|go|js))(?::\d+)+")
ADDRESS = re.compile(r"\b0x[0-9a-f]+")


class Kind(Enum):
    FLAKE = "flake"
    # A gate that only asked whether the diff holds code would get the other two kinds right.
    FLAKE_BESIDE_CODE = "flake beside a code change"
    BUG = "bug"


@dataclass(frozen=True)
class PullRequest:
    kind: Kind
    run: Path
    diff: str
    failures: dict[str, str]
    # No steady test failed too, which would stop the change whatever the flaky ones are blamed on.
    only_flaky_tests_failed: bool


def pull_requests(recording: Recording) -> Iterator[PullRequest]:
    sound, flaky = recording.sound_tests(), recording.flaky_tests()
    harmless_diffs = []
    for mutant in recording.runs("mutants"):
        diff, outcomes = (mutant / "change.diff").read_text(), read_outcomes(mutant / "0")
        if bugs := failed_every_time(mutant) & flaky:
            failures = {test: outcomes.failed[test] for test in sorted(bugs)}
            yield PullRequest(
                Kind.BUG, mutant / "0", diff, failures, outcomes.failed.keys() & sound <= flaky
            )
        elif outcomes.passed >= sound:
            harmless_diffs.append(diff)
    code_diffs = cycle(harmless_diffs)
    for run in recording.runs("held-out"):
        failures = {test: text for test, text in read_outcomes(run).failed.items() if test in sound}
        if failures:
            only_flaky = failures.keys() <= flaky
            yield PullRequest(Kind.FLAKE, run, README_DIFF, failures, only_flaky)
            if code_diff := next(code_diffs, None):
                yield PullRequest(Kind.FLAKE_BESIDE_CODE, run, code_diff, failures, only_flaky)


def flake_texts(recording: Recording) -> set[tuple[str, str]]:
    """Each test with each text that it failed with unchanged."""
    return {
        (test, without_line_numbers(text))
        for run in recording.runs("history") + recording.runs("held-out")
        for test, text in read_outcomes(run).failed.items()
    }


def without_line_numbers(text: str) -> str:
    return LINE_NUMBER.sub(r"\1", text)


def without_addresses(text: str) -> str:
    return ADDRESS.sub("0x", text)
