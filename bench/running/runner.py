"""What the benchmark must know of a test runner."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from pathlib import Path

from suites import Feature, Suite, Trouble

# Where scripts/install-test-tools puts the runners.
TOOLS = Path(
    os.environ.get("FLAKY_TEST_CACHE", Path(__file__).parents[2] / "build/cache")
).resolve()


class Runner(ABC):
    name: str
    report_name = "junit.xml"
    environment: dict[str, str] = {}
    links: dict[str, Path] = {}
    troubles: dict[Trouble, str]
    """The statement that causes each trouble that the language can have."""

    @abstractmethod
    def files(self, suite: Suite) -> dict[str, str]: ...

    @abstractmethod
    def command(self, suite: Suite) -> list[str]: ...

    @abstractmethod
    def reporting_command(self, suite: Suite, report: Path) -> list[str]: ...

    def can_express(self, suite: Suite) -> bool:
        return all(one.trouble is None or one.trouble in self.troubles for one in suite.features)

    def trouble_in(self, feature: Feature) -> str:
        return self.troubles[feature.trouble] if feature.trouble else ""


def block(head: str, body: list[str], tail: str = "", indent: str = "    ") -> str:
    """Empty lines of the body are left out."""
    return "\n".join([head, *(indent + line for line in body if line), tail]).rstrip() + "\n"


def file_comment(features: list[Feature], mark: str) -> str:
    commented = any(feature.test_file_commented for feature in features)
    return f"{mark} One test for each function.\n" if commented else ""
