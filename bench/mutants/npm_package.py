"""An npm package that ships its tests, tested with Mocha. Its production code is in lib/."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from processes import Command, output_of, run_tests
from toolchain import Line, Toolchain, read_lcov

TOOLS = ("mocha@10.8.2", "c8@10.1.3")
MOCHA = ("../node_modules/.bin/mocha", "--exit")


@dataclass(frozen=True)
class NpmPackage(Toolchain):
    name: str
    version: str
    files: tuple[str, ...]

    def fetch(self, root: Path) -> None:
        install = ["install", "--no-audit", "--ignore-scripts", "--prefix", ".", *TOOLS]
        output_of(["npm", "--silent", *install], root.parent)
        output_of(["npm", "--silent", "pack", f"{self.name}@{self.version}"], root.parent)
        root.mkdir()
        output_of(["tar", "xf", f"../{self.name}-{self.version}.tgz", "--strip=1"], root)

    def command(self, root: Path, report: Path, shuffle_seed: int | None) -> Command:
        assert shuffle_seed is None, "Mocha cannot shuffle"
        return [*MOCHA, "--reporter=xunit", f"--reporter-option=output={report}", *self.files]

    def covered_lines(self, root: Path, tests: Collection[str]) -> set[Line]:
        titles = "|".join(re.escape(test.replace("::", " ")) for test in sorted(tests))
        c8 = ["../node_modules/.bin/c8", "--include=lib", "--reporter=lcovonly", "-o", ".."]
        run_tests([*c8, *MOCHA, "--grep", f"^({titles})$", *self.files], root, limit=120)
        return read_lcov(root.parent / "lcov.info")
