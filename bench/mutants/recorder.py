"""Runs a project's tests, unchanged and with mutants. The binary has no part in this."""

from __future__ import annotations

import os
import shutil
import sys
import time
from pathlib import Path

from mutations import Mutant, draw_mutants, unified_diff
from processes import run_tests
from real_projects import Project
from recordings import Recording, failed_every_time

HISTORY_RUNS = 60
HELD_OUT_RUNS = 50
LIMIT_SECONDS = 120
MUTANT_LIMIT_SECONDS = 20


class Recorder:
    def __init__(self, project: Project, recording: Recording) -> None:
        self.project, self.recording = project, recording
        self.root = recording.folder / "build" / recording.name

    def run(self, folder: Path, seed: int | None = None, limit: float = LIMIT_SECONDS) -> None:
        """With a seed the run is under the flaky condition, and without one it is calm."""
        toolchain, pauses = self.project.toolchain, self.project.pauses
        folder.mkdir(parents=True)
        report = folder / toolchain.report_name
        command = toolchain.command(self.root, report, None if pauses else seed)
        if not run_tests(command, self.root, limit, None if seed is None else pauses):
            report.unlink(missing_ok=True)

    def record_unchanged(self) -> None:
        self.run(self.recording.folder / "calm")
        if not self.recording.sound_tests():
            sys.exit(f"{self.recording.name}: no test passed")
        for number in range(HISTORY_RUNS + HELD_OUT_RUNS):
            part = "history" if number < HISTORY_RUNS else "held-out"
            self.run(self.recording.folder / part / f"{number:03}", seed=number + 1)

    def record_mutants(self) -> None:
        toolchain, flaky = self.project.toolchain, self.recording.flaky_tests()
        lines = toolchain.covered_lines(self.root, flaky) - toolchain.covered_lines(self.root, [])
        mutants = draw_mutants(self.root, lines, self.project.mutants)
        if not mutants:
            sys.exit(f"{self.recording.name}: no flaky test reaches code to mutate")
        self.say(f"{len(mutants)} mutants in the {len(lines)} lines of {len(flaky)} flaky tests")
        for number, mutant in enumerate(mutants):
            self.record_mutant(mutant, self.recording.folder / "mutants" / f"{number:03}", flaky)

    def record_mutant(self, mutant: Mutant, folder: Path, flaky: set[str]) -> None:
        source = self.root / mutant.file
        before = source.read_text()
        folder.mkdir(parents=True)
        (folder / "change.diff").write_text(unified_diff(mutant.file, before, mutant.apply(before)))
        rewrite(source, mutant.apply(before))
        # A failure is the mutant's if it repeats. A timing test can be unlucky even when calm.
        for attempt in range(3 if self.project.pauses else 2):
            self.run(folder / str(attempt), limit=MUTANT_LIMIT_SECONDS)
            if not failed_every_time(folder) & flaky:
                break
        rewrite(source, before)

    def say(self, text: str) -> None:
        print(f"{time.strftime('%X')} {self.recording.name}: {text}", file=sys.stderr)


def rewrite(source: Path, text: str) -> None:
    # Python would keep stale bytecode for a file of the same size and the same second.
    later = source.stat().st_mtime + 1
    source.write_text(text)
    os.utime(source, (later, later))


def record(project: Project, recording: Recording) -> None:
    recorder = Recorder(project, recording)
    if recording.is_complete():
        recorder.say("recorded already")
        return
    for part in ("build", "calm", "history", "held-out", "mutants"):
        shutil.rmtree(recording.folder / part, ignore_errors=True)
    recorder.root.parent.mkdir(parents=True)
    project.toolchain.fetch(recorder.root)
    recorder.say("running unchanged")
    recorder.record_unchanged()
    recorder.record_mutants()
    (recording.folder / "complete").touch()
