"""Write a made-up CI history whose truth is known, for the benchmarks.

A repository's default branch gets commits, some of which break tests until a later one fixes
them. Pull requests branch off it, inherit its breakage and add their own. Some tests flake, some
jobs fall to an outage, and people re-run some red jobs. Flakes, breakage and outages draw their
errors from one pool, so that no wording gives the truth away.
"""

from __future__ import annotations

import json
import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from xml.sax.saxutils import quoteattr

FIRST_DAY = datetime(2026, 1, 5, tzinfo=UTC)
WINDOW_DAYS = 14
NOUNS = "alarm badge cart draft email folder grant hook image job key label menu note".split()
ERRORS = [
    "AssertionError: expected {number} items in NOUN, found {small}",
    "TimeoutError: gave up on NOUN after {small}.{number} seconds",
    "OSError: cannot bind NOUN to 127.0.0.1:{number}",
    "LookupError: no NOUN with id {number}",
    "RuntimeError: NOUN is locked by /tmp/work-{number}/lock",
    "TypeError: NOUN is not callable",
]
BARE_ERROR = "AssertionError"


@dataclass(frozen=True)
class Settings:
    tests: int = 600
    days: int = 28
    variants: int = 2
    commits_a_day: float = 5
    pulls_a_day: float = 4
    flaky_share: float = 0.06
    rates: tuple[float, float] = (0.01, 0.3)
    commit_breaks: float = 0.1
    pull_breaks: float = 0.4
    reruns: float = 0.2
    outages: float = 0.02
    retries: int = 0


@dataclass
class Flake:
    rate: float
    errors: list[str]
    variants: list[str]
    fixed_on: float


@dataclass
class Push:
    day: float
    pull: int | None
    inherited: dict[int, str]
    own: dict[int, str] = field(default_factory=dict)


@dataclass
class Truth:
    """`findable` tests flaked twice or more in the last window; `blame` is by run, then test."""

    flaky: set[str] = field(default_factory=set)
    findable: set[str] = field(default_factory=set)
    blame: dict[str, dict[str, str]] = field(default_factory=dict)


def test_id(test: int) -> str:
    return f"suite.test_{NOUNS[test // 20 % len(NOUNS)]}_{test // 20}::test_case_number_{test}"


def junit_report(tests: int, children: dict[int, str], order: list[int] | None = None) -> str:
    cases = []
    for test in order or range(tests):
        classname, name = test_id(test).split("::")
        case = f'<testcase classname="{classname}" name="{name}" time="0.{test % 89:03}"'
        cases.append(f"{case}>{children[test]}</testcase>" if test in children else f"{case}/>")
    body = "\n".join(cases)
    return f'<testsuites><testsuite name="pytest">\n{body}\n</testsuite></testsuites>\n'


class Simulation:
    def __init__(self, settings: Settings, seed: int) -> None:
        self.settings = settings
        self.random = random.Random(seed)
        self.variants = ["linux", "macos", "windows"][: settings.variants]
        flaky = self.random.sample(
            range(settings.tests), int(settings.tests * settings.flaky_share)
        )
        self.flakes = {test: self.new_flake() for test in flaky}
        self.recent_flakes = dict.fromkeys(flaky, 0)

    def new_error(self) -> str:
        if self.random.random() < 0.2:
            return BARE_ERROR
        return self.random.choice(ERRORS).replace("NOUN", self.random.choice(NOUNS))

    def new_flake(self) -> Flake:
        low, high = self.settings.rates
        everywhere = self.random.random() < 0.75
        fixed = self.random.random() < 0.15
        return Flake(
            rate=low * (high / low) ** self.random.random(),
            errors=[self.new_error() for _ in range(1 + (self.random.random() < 0.2))],
            variants=self.variants if everywhere else [self.random.choice(self.variants)],
            fixed_on=self.settings.days - WINDOW_DAYS - 3 if fixed else float("inf"),
        )

    def new_breakage(self) -> dict[int, str]:
        # Low numbers come up far more often: a few tests cover code that everybody touches.
        first = int(self.settings.tests ** self.random.random()) - 1
        last = min(first + self.random.choice([1, 1, 2, 5]), self.settings.tests)
        return dict.fromkeys(range(first, last), self.new_error())

    def days(self, a_day: float) -> list[float]:
        count = int(a_day * self.settings.days)
        return sorted(self.random.random() * self.settings.days for _ in range(count))

    def pushes(self) -> list[Push]:
        commits: list[Push] = []
        broken: dict[int, str] = {}
        for day in self.days(self.settings.commits_a_day):
            if self.random.random() < 0.3:
                broken = {}
            if self.random.random() < self.settings.commit_breaks:
                broken = broken | self.new_breakage()
            commits.append(Push(day, None, broken))
        pushes = list(commits)
        for pull, day in enumerate(self.days(self.settings.pulls_a_day), start=1):
            own = self.new_breakage() if self.random.random() < self.settings.pull_breaks else {}
            for _ in range(self.random.randint(1, 4)):
                base = [commit.inherited for commit in commits if commit.day < day]
                pushes.append(Push(day, pull, base[-1] if base else {}, own))
                own = own if self.random.random() < 0.45 else {}
                day += self.random.uniform(0.05, 0.4)
        return sorted((p for p in pushes if p.day < self.settings.days), key=lambda p: p.day)

    def element(self, tag: str, error: str) -> str:
        message = error.format(
            number=self.random.randint(1000, 60000), small=self.random.randint(1, 9)
        )
        return f"<{tag} message={quoteattr(message)}/>"

    def job(self, push: Push, variant: str, counted: bool) -> tuple[dict[int, str], dict[int, str]]:
        """The XML inside each troubled test case, and the right blame for each failure."""
        failures = {test: ("new", error) for test, error in push.own.items()}
        failures |= {test: ("base", error) for test, error in push.inherited.items()}
        if self.random.random() < self.settings.outages:
            tests = self.settings.tests
            fallen = self.random.sample(range(tests), int(tests * self.random.uniform(0.1, 0.7)))
            failures |= dict.fromkeys(fallen, ("mass", self.new_error()))
        children: dict[int, str] = {}
        for test, flake in self.flakes.items():
            active = variant in flake.variants and push.day < flake.fixed_on
            if test in failures or not active or self.random.random() >= flake.rate:
                continue
            self.recent_flakes[test] += counted and push.day > self.settings.days - WINDOW_DAYS
            error = self.random.choice(flake.errors)
            if self.random.random() < flake.rate**self.settings.retries:
                failures[test] = ("flaky", error)
            else:
                children[test] = self.element("flakyFailure", error)
        children |= {test: self.element("failure", error) for test, (_, error) in failures.items()}
        return children, {test: blame for test, (blame, _) in failures.items()}

    def order(self) -> list[int]:
        """Of the tests of the latest job."""
        return list(range(self.settings.tests))

    def jobs(self) -> Iterator[tuple[int, Push, str]]:
        for run, push in enumerate(self.pushes(), start=1):
            for variant in self.variants:
                yield run, push, variant

    def write(self, folder: Path) -> Truth:
        """Write past runs to `history/`, and the last two days' pull requests to `current/`."""
        truth = Truth()
        for run, push, variant in self.jobs():
            current = push.pull is not None and push.day > self.settings.days - 2
            for attempt in (1, 2):
                children, blame = self.job(push, variant, counted=not current)
                name = f"{run}-{attempt}-{variant}"
                target = folder / ("current" if current else "history") / name
                target.mkdir(parents=True)
                (target / "junit.xml").write_text(
                    junit_report(self.settings.tests, children, self.order())
                )
                started = FIRST_DAY + timedelta(days=push.day, minutes=15 * (attempt - 1))
                metadata = {
                    "id": str(run),
                    "attempt": attempt,
                    "variant": variant,
                    "commit": f"{run:040x}",
                    "branch": f"change-{push.pull}" if push.pull else "main",
                    "pull_request": push.pull,
                    "started_at": started.isoformat(timespec="seconds"),
                }
                (target / "run.json").write_text(json.dumps(metadata))
                if current:
                    truth.blame[name] = {test_id(test): kind for test, kind in blame.items()}
                if current or not blame or self.random.random() >= self.settings.reruns:
                    break
        alive = [test for test, flake in self.flakes.items() if flake.fixed_on > self.settings.days]
        truth.flaky = {test_id(test) for test in alive}
        truth.findable = {test_id(test) for test in alive if self.recent_flakes[test] >= 2}
        return truth
