"""A source distribution, tested with pytest."""

from __future__ import annotations

import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from processes import Command, output_of, run_tests
from toolchain import Line, Toolchain, read_lcov

TOOLS = (
    *("pytest==8.3.5", "pytest-random-order==1.1.1", "coverage==7.6.12"),
    *("setuptools==75.8.0", "wheel==0.45.1"),
)
PYTEST = ("-m", "pytest", "-o", "addopts=", "-p", "no:cacheprovider")


@dataclass(frozen=True)
class PythonPackage(Toolchain):
    name: str
    version: str
    needs: tuple[str, ...] = ()
    options: tuple[str, ...] = ()

    def fetch(self, root: Path) -> None:
        output_of([sys.executable, "-m", "venv", "venv"], root.parent)
        pip: Command = [python(root), "-m", "pip", "--quiet", "--disable-pip-version-check"]
        output_of([*pip, "install", *TOOLS, *self.needs], root.parent)
        source_only = ["--no-binary", ":all:", "--no-deps", "--no-build-isolation"]
        output_of([*pip, "download", *source_only, f"{self.name}=={self.version}"], root.parent)
        root.mkdir()
        output_of(["tar", "xf", f"../{self.name}-{self.version}.tar.gz", "--strip=1"], root)

    def command(self, root: Path, report: Path, shuffle_seed: int | None) -> Command:
        shuffle = [] if shuffle_seed is None else [f"--random-order-seed={shuffle_seed}"]
        return [python(root), *PYTEST, *self.options, *shuffle, f"--junitxml={report}", "tests"]

    def covered_lines(self, root: Path, tests: Collection[str]) -> set[Line]:
        chosen = [node_id(root, test) for test in sorted(tests)] or ["--collect-only", "tests"]
        coverage: Command = [python(root), "-m", "coverage"]
        run_tests([*coverage, "run", f"--source={self.name}", *PYTEST, *chosen], root, limit=120)
        output_of([*coverage, "lcov", "-o", "../lcov.info"], root)
        return read_lcov(root.parent / "lcov.info")


def python(root: Path) -> Path:
    return root.parent / "venv/bin/python"


def node_id(root: Path, test: str) -> str:
    """From `tests.test_a.Class::test_b` to `tests/test_a.py::Class::test_b`."""
    owner, _, name = test.partition("::")
    path = owner.replace(".", "/")
    if (root / f"{path}.py").exists():
        return f"{path}.py::{name}"
    module, _, class_name = path.rpartition("/")
    return f"{module}.py::{class_name}::{name}"
