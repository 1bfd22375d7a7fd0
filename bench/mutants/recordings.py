"""One project's folder. Each run is a folder that holds its report.

build/            the source and its tools, which scoring does not need
calm/             the unchanged tests, in their own order and without pauses
history/N/        unchanged runs under the flaky condition
held-out/N/       more of them
mutants/N/        change.diff, and in 0/, 1/... calm runs with it
complete          written last
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from outcomes import read_outcomes


@dataclass(frozen=True)
class Recording:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    def is_complete(self) -> bool:
        return (self.folder / "complete").exists()

    def runs(self, part: str) -> list[Path]:
        return sorted((self.folder / part).iterdir())

    def sound_tests(self) -> set[str]:
        """Those that pass when calm. The others are broken on today's runtimes, and never count."""
        return read_outcomes(self.folder / "calm").passed

    def flaky_tests(self) -> set[str]:
        failed = {test for run in self.runs("history") for test in read_outcomes(run).failed}
        return failed & self.sound_tests()


def failed_every_time(mutant: Path) -> set[str]:
    runs = [run for run in mutant.iterdir() if run.is_dir()]
    failed = [set(read_outcomes(run).failed) for run in runs]
    return set.intersection(*failed) if failed else set()
