"""A small project, described without its language: functions, each with one test.

Every function goes through `attempt`, which each runner's module writes in its own language. It
says "ready", or "pending" if it is unlucky or was spoiled earlier in the process. So a test fails
with the same error whether it flakes, is broken or is polluted. Luck comes from the system's
random source. Three variables steer `attempt`:

  SHOP_PAUSE  seconds to sleep in each test
  SHOP_LOG    a file that gets a line for each attempt: its time, and 1 if it was unlucky
  SHOP_CUES   a folder in which NAME.fail or NAME.pass decides a flake's next attempt only
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

MODULES = ["basket", "catalog", "invoice", "payment", "shipping", "stock"]
FLAKES = {"basket7": 0.10, "catalog4": 0.02, "payment2": 0.60, "shipping5": 0.05, "stock6": 0.30}


class Trouble(Enum):
    CRASH = auto()
    EXIT_0 = auto()
    NO_BUILD = auto()
    EXIT_1_AT_THE_END = auto()
    RACE = auto()


@dataclass(frozen=True)
class Feature:
    """A function and its test. What either `spoils` fails from then on, in that process."""

    module: str
    name: str
    rate: float = 0
    spoils: str = ""
    trouble: Trouble | None = None
    refactored: bool = False
    commented: bool = False
    test_suffix: str = ""
    test_spoils: str = ""
    test_edited: bool = False
    test_file_commented: bool = False


@dataclass(frozen=True)
class Suite:
    """The features are in the order in which their tests run."""

    features: tuple[Feature, ...]

    def modules(self) -> dict[str, list[Feature]]:
        modules: dict[str, list[Feature]] = {}
        for feature in self.features:
            modules.setdefault(feature.module, []).append(feature)
        return modules

    def has(self, trouble: Trouble) -> bool:
        return any(feature.trouble is trouble for feature in self.features)

    def edit(self, *names: str, **fields: Any) -> Suite:
        assert set(names) <= {one.name for one in self.features}
        return Suite(
            tuple(replace(one, **fields) if one.name in names else one for one in self.features)
        )

    def add(self, *, after: str, **fields: Any) -> Suite:
        """The new feature is named `added`."""
        at = [one.name for one in self.features].index(after) + 1
        added = Feature(self.features[at - 1].module, "added", **fields)
        return Suite((*self.features[:at], added, *self.features[at:]))


def base_suite(tests: int = 60) -> Suite:
    return Suite(
        tuple(
            Feature(module, f"{module}{number}", FLAKES.get(f"{module}{number}", 0))
            for module in MODULES
            for number in range(tests // len(MODULES))
        )
    )
