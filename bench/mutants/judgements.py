"""What one binary makes of one recording."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from pull_requests import (
    PullRequest,
    flake_texts,
    pull_requests,
    without_addresses,
    without_line_numbers,
)
from recordings import Recording

START = datetime(2026, 3, 2)
BETWEEN_RUNS = timedelta(hours=5)
GATE_FAILED = 3


@dataclass(frozen=True)
class Verdict:
    pull_request: PullRequest
    test: str
    flagged: bool  # The history alone gives the test the status `flaky`.
    same_text_as_a_flake: bool  # Line numbers aside.
    same_text_but_for_addresses: bool
    blame: str
    ground: str
    message: str

    @property
    def excused(self) -> bool:
        return self.blame in ("flaky", "base")


@dataclass(frozen=True)
class Judgement:
    project: str
    flaky_tests: int
    flagged_tests: int
    verdicts: list[Verdict]
    gates_passed: list[tuple[PullRequest, bool]]


class Scanner:
    """Runs the binary in an empty folder, so that no checkout helps it."""

    def __init__(self, binary: Path, folder: Path, history: list[Path]) -> None:
        self.binary, self.folder, self.next_number = binary, folder, len(history)
        self.history = folder / "merged-history"
        (folder / "empty").mkdir()
        for number, run in enumerate(history):
            copy_run(run, folder / "runs" / str(number), number, branch="main", event="push")
        self.ask("merge", folder / "runs", "-o", self.history)

    def ask(self, *arguments: str | Path) -> Any:
        command = [self.binary, *arguments, "--format", "json"]
        done = subprocess.run(command, cwd=self.folder / "empty", capture_output=True, text=True)
        if done.returncode not in (0, GATE_FAILED):
            sys.exit(f"{self.binary} exited with {done.returncode}: {done.stderr}")
        return json.loads(done.stdout)

    def flagged_tests(self) -> set[str]:
        tests = self.ask("scan", self.history)["tests"]
        return {test["id"] for test in tests if test["status"] == "flaky"}

    def scan(self, pull_request: PullRequest) -> Any:
        current, diff = self.folder / "current", self.folder / "change.diff"
        shutil.rmtree(current, ignore_errors=True)
        facts = {"branch": "change", "event": "pull_request", "pull_request": 7}
        copy_run(pull_request.run, current, self.next_number, **facts)
        diff.write_text(pull_request.diff)
        gate = ["--test-outcome", "failure", "--fail-on", "new-failures"]
        return self.ask("scan", self.history, "--current", current, "--diff", diff, *gate)


def copy_run(run: Path, target: Path, number: int, **facts: object) -> None:
    shutil.copytree(run, target)
    started_at = f"{(START + number * BETWEEN_RUNS).isoformat()}Z"
    facts |= {"id": str(number), "commit": f"{number + 1:040x}", "started_at": started_at}
    (target / "run.json").write_text(json.dumps(facts))


def judge(binary: Path, recording: Recording) -> Judgement:
    known_texts = flake_texts(recording)
    known_bare_texts = {(test, without_addresses(text)) for test, text in known_texts}
    verdicts, gates_passed = [], []
    with tempfile.TemporaryDirectory() as folder:
        scanner = Scanner(binary, Path(folder), recording.runs("history"))
        flagged = scanner.flagged_tests()
        for pull_request in pull_requests(recording):
            result = scanner.scan(pull_request)
            gates_passed.append((pull_request, result["gate"]["passed"]))
            listed = {failure["id"]: failure for failure in result["failures"]}
            for test, text in pull_request.failures.items():
                if test not in listed:
                    sys.exit(f"{binary} does not list {test} as failed in {pull_request.run}")
                plain = without_line_numbers(text)
                same = (test, plain) in known_texts
                alike = (test, without_addresses(plain)) in known_bare_texts
                said = [listed[test][key] for key in ("blame", "ground", "message")]
                verdicts.append(Verdict(pull_request, test, test in flagged, same, alike, *said))
    flaky = recording.flaky_tests()
    return Judgement(recording.name, len(flaky), len(flaky & flagged), verdicts, gates_passed)
