"""The pull requests: seeded bugs, and harmless changes."""

from __future__ import annotations

import random
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

from suites import FLAKES, Suite, Trouble


class Kind(Enum):
    ALWAYS = "always fails"
    FLAKIER = "only flakier"
    HARMLESS = "harmless"


@dataclass(frozen=True)
class Change:
    """`victim` is the feature whose test shows the bug, where one test does."""

    kind: Kind
    title: str
    suite: Suite
    victim: str = ""


def describe(name: str) -> str:
    return f"a {FLAKES[name]:.0%} flake" if name in FLAKES else "a stable test"


def always_failing(base: Suite) -> Iterator[Change]:
    def bug(title: str, suite: Suite, victim: str = "") -> Change:
        return Change(Kind.ALWAYS, title, suite, victim)

    for name in ("catalog4", "basket7", "payment2", "invoice3"):
        yield bug(f"{describe(name)} always fails", base.edit(name, rate=1), name)
    for after, name in (("catalog1", "invoice8"), ("stock2", "stock6")):
        suite = base.add(after=after, test_spoils=name)
        yield bug(f"a new test pollutes {describe(name)}", suite, name)
    for polluter, name in (("payment4", "payment8"), ("basket2", "shipping5")):
        suite = base.edit(polluter, spoils=name)
        yield bug(f"changed code pollutes {describe(name)}", suite, name)
    for title, trouble in {
        "the process crashes": Trouble.CRASH,
        "the process exits with 0 half way": Trouble.EXIT_0,
        "the code does not build or load": Trouble.NO_BUILD,
        "every test passes, and the process exits with 1": Trouble.EXIT_1_AT_THE_END,
        "a data race": Trouble.RACE,
    }.items():
        yield bug(title, base.edit("shipping1", trouble=trouble))
    half = [feature.name for feature in base.features[::2]]
    yield bug("half of the tests fail", base.edit(*half, rate=1))


def flakier(base: Suite) -> Iterator[Change]:
    for name, rate in (("catalog4", 0.5), ("shipping5", 0.3), ("invoice3", 0.4)):
        title = f"{describe(name)} now fails {rate:.0%}"
        yield Change(Kind.FLAKIER, title, base.edit(name, rate=rate), name)
    for rate in (0.1, 0.3, 0.5):
        title = f"a new test fails {rate:.0%}"
        yield Change(Kind.FLAKIER, title, base.add(after="invoice5", rate=rate), "added")


def harmless(base: Suite, count: int) -> Iterator[Change]:
    """The kinds take turns. Only the place of each change is seeded, never the tests' luck."""
    places = random.Random(1)
    names = [feature.name for feature in base.features]
    for number in range(count):
        name, flake = places.choice(names), places.choice(list(FLAKES))
        stable = places.choice([one for one in names if one not in FLAKES])
        kinds = {
            f"a comment in the code of {describe(name)}": base.edit(name, commented=True),
            f"a refactor of the code of {describe(name)}": base.edit(name, refactored=True),
            f"a comment in the file of {describe(flake)}": base.edit(
                flake, test_file_commented=True
            ),
            f"a new stable test after {describe(name)}": base.add(after=name),
            "an edit of a stable test": base.edit(stable, test_edited=True),
            f"a rename of {describe(name)}": base.edit(name, test_suffix="works"),
        }
        yield Change(Kind.HARMLESS, *list(kinds.items())[number % len(kinds)])
