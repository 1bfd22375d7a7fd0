"""Take a real suite through marking and unmarking with the real binary.

Every test in such a suite logs its own label in the file $ATTEMPTS, and fails if the label starts
with $FAIL. Labels that start with "flaky" belong to the tests that should be marked.
"""

import json
import os
import subprocess
from collections import Counter
from datetime import timedelta
from pathlib import Path

import pytest
from histories import START

CACHE = Path(os.environ.get("FLAKY_TEST_CACHE", Path(__file__).parents[2] / "build" / "cache"))
LIST = ".github/flaky-quarantine.json"


def installed(path):
    """A path below the cache that scripts/install-runners fills."""
    if not (CACHE / path).exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{path} is not installed")
    return (CACHE / path).resolve()


class Suite:
    def __init__(self, detector, folder, files):
        self.detector = detector
        self.folder = folder
        self.root = folder / "project"
        self.report = folder / "report.xml"
        self.history = folder / "history"
        self.time = START
        self.runs = 0
        self.files = {
            path: text if isinstance(text, bytes) else text.encode() for path, text in files.items()
        }
        for path, content in self.files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_bytes(content)

    def run(self, command, fail, cwd=".", **env):
        """Gives each label's number of attempts. `command` is for a shell, and writes $REPORT."""
        log = self.folder / "attempts"
        log.write_text("")
        self.report.unlink(missing_ok=True)
        env |= {"ATTEMPTS": log, "FAIL": fail, "REPORT": self.report, "SCRATCH": self.folder}
        result = subprocess.run(
            command,
            shell=True,
            cwd=self.root / cwd,
            env={**os.environ, **{name: str(value) for name, value in env.items()}},
            capture_output=True,
            timeout=600,
            check=False,
        )
        assert self.report.exists(), (result.stdout + result.stderr).decode(errors="replace")
        return Counter(log.read_text().splitlines())

    def ids(self):
        inspected = self.detector("inspect", self.report, "--format", "json")
        return {test["id"] for test in json.loads(inspected.stdout)["tests"]}

    def record(self, report):
        self.runs += 1
        self.time += timedelta(hours=1)
        run = self.history / f"run-{self.runs}"
        run.mkdir(parents=True)
        (run / "report.xml").write_bytes(report)
        facts = {"id": str(self.runs), "commit": f"{self.runs:040x}", "branch": "main"}
        (run / "run.json").write_text(json.dumps(facts | {"started_at": self.time.isoformat()}))

    def record_flips(self, passing, failing):
        for report in [passing, failing] * 3 + [passing]:
            self.record(report)

    def apply(self, *flags):
        arguments = [self.history, "--rule", "flips", "--apply", "--repo-root", self.root, *flags]
        return self.detector(*arguments, env={"FLAKY_DETECTOR_NOW": self.time.isoformat()})

    def edited(self):
        return {path for path, old in self.files.items() if (self.root / path).read_bytes() != old}

    def unmark(self, passing):
        """Markers come off after a month, so that the tests' real outcomes show."""
        self.time += timedelta(days=40)
        self.record(passing)
        self.apply()
        assert not self.edited()

    def prove(self, command, *, refused=(), id_of=str, **settings):
        """`refused` are flaky labels whose tests must stay unmarked."""
        labels = self.run(command, "nothing", **settings)
        passing, ids = self.report.read_bytes(), self.ids()
        assert set(labels.values()) == {1}
        assert any(not label.startswith("flaky") for label in labels)
        self.run(command, "flaky", **settings)
        self.record_flips(passing, self.report.read_bytes())
        shown = self.apply().stdout

        attempts = self.run(command, "", **settings)
        marked = {label for label in labels if label.startswith("flaky")} - set(refused)
        assert attempts == {label: 3 if label in marked else 1 for label in labels}, shown
        assert set(map(id_of, self.ids())) == set(map(id_of, ids))
        self.unmark(passing)
