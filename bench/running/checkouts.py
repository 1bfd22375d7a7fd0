"""A suite in a git repository, and commands run in it."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from runner import TOOLS, Runner
from suites import FLAKES, Suite

BRANCH = "change"
PULL_REQUEST = 7
# The benchmark may itself run in CI, or under settings that slow each runner's start.
NOT_INHERITED = (
    *("GIT", "CI_", "JENKINS_", "CIRCLE", "BUILDKITE", "TF_BUILD"),
    *("PYTEST_", "PYTHON", "NODE_"),
)
# With a fixed date, every checkout of a suite has the same base commit.
GIT = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in {"NAME": "a", "EMAIL": "a@example.com", "DATE": "2026-01-05T00:00Z"}.items()
} | {"GIT_CONFIG_GLOBAL": os.devnull}


@dataclass(frozen=True)
class Attempt:
    ended: float
    unlucky: bool


class Checkout:
    """The repository is `root`. Whatever is not the project's goes beside it, into `folder`."""

    def __init__(self, folder: Path, runner: Runner, base: Suite, pause: float = 0) -> None:
        self.folder, self.runner, self.suite = folder, runner, base
        self.root, self.cues, self.log = folder / "shop", folder / "cues", folder / "attempts"
        self.root.mkdir(parents=True)
        self.cues.mkdir()
        self.environment = {
            **{key: text for key, text in os.environ.items() if not key.startswith(NOT_INHERITED)},
            **GIT,
            **runner.environment,
            "PATH": f"{TOOLS}/venv/bin:{TOOLS}/tools/bin:{os.environ['PATH']}",
            "SHOP_PAUSE": f"{pause:f}",
            "SHOP_CUES": str(self.cues),
            "SHOP_LOG": str(self.log),
        }
        for name, target in runner.links.items():
            (self.root / name).symlink_to(target)
        (self.root / ".gitignore").write_text("node_modules\n__pycache__\n")
        self.git("init", "-q", "-b", "main")
        self.base_commit = self.commit(base)

    def open_pull_request(self, suite: Suite) -> None:
        """Commits the suite on a branch. Commands then see a merge request's job on GitLab."""
        self.git("checkout", "-q", "-b", BRANCH)
        self.environment |= {
            "GITLAB_CI": "true",
            "CI_JOB_ID": "current",
            "CI_COMMIT_SHA": self.commit(suite),
            "CI_COMMIT_REF_NAME": BRANCH,
            "CI_DEFAULT_BRANCH": "main",
            "CI_MERGE_REQUEST_IID": str(PULL_REQUEST),
            "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
            "CI_MERGE_REQUEST_DIFF_BASE_SHA": self.base_commit,
        }

    def commit(self, suite: Suite) -> str:
        self.suite = suite
        for name, text in self.runner.files(suite).items():
            (self.root / name).parent.mkdir(exist_ok=True)
            (self.root / name).write_text(text)
        self.git("add", ".")
        self.git("commit", "-q", "-m", "Change")
        return self.git("rev-parse", "HEAD").strip()

    def git(self, *arguments: str) -> str:
        command = ["git", *arguments]
        return subprocess.check_output(command, cwd=self.root, env=self.environment, text=True)

    def command(self) -> list[str]:
        return self.runner.command(self.suite)

    def cue(self, failing: Collection[str] = ()) -> None:
        """In the next run these flakes fail and the others pass. After it, luck decides again."""
        for name in FLAKES:
            (self.cues / f"{name}.{'fail' if name in failing else 'pass'}").touch()

    def execute(self, *command: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command,
            cwd=self.root,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )

    def take_attempts(self) -> list[Attempt]:
        """What the tests themselves have logged since this was last called."""
        lines = self.log.read_text().splitlines() if self.log.exists() else []
        self.log.unlink(missing_ok=True)
        return [Attempt(float(ended), flag == "1") for ended, flag in map(str.split, lines)]
