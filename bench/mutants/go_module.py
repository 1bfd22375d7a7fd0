"""One package of a Go module, tested with `go test -json`."""

from __future__ import annotations

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from processes import Command, output_of
from toolchain import Line, Toolchain

# Old code does not pass today's vet. Without symbols, linking is quicker.
GO_TEST = ("go", "test", "-vet=off", "-count=1", "-ldflags=-s", "-timeout=5s")
COVERED_BLOCK = re.compile(r"^(.+):(\d+)\.\d+,(\d+)\.\d+ \d+ 1$", re.MULTILINE)


@dataclass(frozen=True)
class GoModule(Toolchain):
    path: str
    version: str
    package: str = ""
    skip: str = ""

    report_name = "events.json"

    def fetch(self, root: Path) -> None:
        download = ["go", "mod", "download", "-json", f"{self.path}@{self.version}"]
        cached = json.loads(output_of(download, root.parent))["Dir"]
        output_of(["cp", "-r", "--no-preserve=mode", cached, root], root.parent)
        if not (root / "go.mod").exists():
            (root / "go.mod").write_text(f"module {self.path}\n")

    def command(self, root: Path, report: Path, shuffle_seed: int | None) -> Command:
        shuffle = "off" if shuffle_seed is None else shuffle_seed
        options = ["-json", f"-shuffle={shuffle}", f"-skip={self.skip}", f"./{self.package}"]
        return ["sh", "-c", '"$@" > "$0"', report, *GO_TEST, *options]

    def covered_lines(self, root: Path, tests: Collection[str]) -> set[Line]:
        names = "|".join(sorted(test.partition("::")[2] for test in tests))
        profile = root.parent / "cover.out"
        options = [f"-run=^({names})$", f"-coverprofile={profile}", f"./{self.package}"]
        output_of([*GO_TEST, *options], root)
        return {
            (file.removeprefix(f"{self.path}/"), number)
            for file, first, last in COVERED_BLOCK.findall(profile.read_text())
            for number in range(int(first), int(last) + 1)
        }
