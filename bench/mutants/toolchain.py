"""What recording needs from a project's language."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection
from pathlib import Path

from processes import Command

Line = tuple[str, int]  # A path below the project's root, and a line's number.


class Toolchain(ABC):
    """Commands run in `root`, the project's source. Tools are installed beside it."""

    report_name = "junit.xml"

    @abstractmethod
    def fetch(self, root: Path) -> None: ...

    @abstractmethod
    def command(self, root: Path, report: Path, shuffle_seed: int | None) -> Command: ...

    @abstractmethod
    def covered_lines(self, root: Path, tests: Collection[str]) -> set[Line]:
        """The production code that runs for these tests. With none, what loading it runs."""


def read_lcov(path: Path) -> set[Line]:
    covered, file = set(), ""
    for line in path.read_text().splitlines():
        key, _, value = line.partition(":")
        if key == "SF":
            file = value
        elif key == "DA" and value.split(",")[1] != "0":
            covered.add((file, int(value.split(",")[0])))
    return covered
