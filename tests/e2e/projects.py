"""Small projects whose tests fail on cue, for running real test runners through `run`."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from conftest import BINARY

# What every driver must be able to select.
AWKWARD_NAMES = ["two words", "a[0] (x)", "a/b", "a.*+?^$|{1}", "-dash", "naïve ✓", 'it\'s "q" \\d']
CI_VARIABLES = (
    "GITHUB_",
    "GITLAB_",
    "CI_",
    "JENKINS_",
    "CIRCLE",
    "BUILDKITE",
    "TF_BUILD",
    "PYTEST_",
)


@dataclass
class Result:
    status: int
    report: dict
    log: str

    @property
    def failures(self):
        return {failure["id"]: failure for failure in self.report["failures"]}

    @property
    def verdicts(self):
        """{id: (blame, ground)}"""
        return {name: (one["blame"], one["ground"]) for name, one in self.failures.items()}

    @property
    def objections(self):
        return " ".join(self.report["gate"]["objections"])


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())


class Project:
    """Tests learn of `counts` from $COUNTS: a folder in which to count their own executions."""

    def __init__(self, folder, env=None):
        self.root, self.counts = Path(folder) / "project", Path(folder) / "counts"
        self.root.mkdir(parents=True)
        self.counts.mkdir()
        own = {k: v for k, v in os.environ.items() if not k.startswith(CI_VARIABLES)}
        self.env = own | {"COUNTS": str(self.counts), "GIT_CEILING_DIRECTORIES": str(folder)}
        # Container images often set this, which hides the files that Python writes for most users.
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)
        # Or else their pytest clears out our own earlier runs' folders, which looks like a hang.
        self.env |= {"PYTEST_DEBUG_TEMPROOT": str(folder)}
        self.env |= {"XDG_STATE_HOME": str(Path(folder) / "state"), "CI": ""} | (env or {})

    def write(self, files):
        write(self.root, files)
        return self

    def git(self, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        command = ["git", *identity, *arguments]
        return subprocess.check_output(command, cwd=self.root, text=True).strip()

    def commit(self, files=None, branch=None):
        if not (self.root / ".git").exists():
            self.git("init", "-q", "-b", "main")
        if branch:
            self.git("checkout", "-q", "-b", branch)
        self.write(files or {})
        self.git("add", "--", *(files or ["."]))
        self.git("commit", "-q", "--allow-empty", "-m", "Change")
        return self

    def forget_counts(self):
        for file in self.counts.iterdir():
            file.unlink()

    def start(self, *command, flags=(), env=None, verb=("run",), under=()):
        return subprocess.Popen(
            [*under, BINARY, *verb, "--format", "json", *map(str, flags), "--", *map(str, command)],
            cwd=self.root,
            env=self.env | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        )

    def run(self, *command, flags=(), env=None, status=0, verb=("run",), under=()):
        with self.start(*command, flags=flags, env=env, verb=verb, under=under) as process:
            try:
                output, log = process.communicate(timeout=600)
            finally:
                process.terminate()
        assert status is None or process.returncode == status, output + log
        return Result(process.returncode, json.loads(output) if output else {}, log)

    def reproduce(self, test, *command, **options):
        return self.run(*command, verb=("reproduce", test), **options).report

    def verify(self, test, *command, **options):
        return self.run(*command, verb=("verify", test), **options).report

    def paste(self, command):
        """The exit status of a printed command."""
        shell = ["sh", "-c", command]
        done = subprocess.run(shell, cwd=self.root, env=self.env, capture_output=True, check=False)
        return done.returncode

    def check_polluter_is_found(self, *command):
        """For a test `victim` that fails only after the later test `polluter`."""
        found = self.reproduce("victim", *command)
        assert [name[-8:] for name in found["polluters"]] == ["polluter"]
        assert self.paste(found["command"]) != 0
        return found


class UnchangedProject(Project):
    """Until a test commits, each run is of a commit with no change.

    A flake then needs no tries to show that its rate is the base's, which saves ten launches."""

    def __init__(self, folder, env=None):
        super().__init__(folder, env)
        self.uncommitted, self.has_own_commits = {}, False

    def write(self, files):
        self.uncommitted |= files
        return super().write(files)

    def commit(self, files=None, branch=None):
        self.has_own_commits = True
        return super().commit(files, branch)

    def start(self, *command, **options):
        if not self.has_own_commits and not (self.root / ".git").exists():
            super().commit()
        elif not self.has_own_commits and self.uncommitted:
            super().commit(self.uncommitted)
        self.uncommitted = {}
        return super().start(*command, **options)
