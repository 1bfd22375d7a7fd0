import os
import shutil
import subprocess
from pathlib import Path

import pytest
from fake_github import FakeGitHub, Runner, local
from fake_github.openapi import contract_problems
from shop import Shop
from stories import Story

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("FLAKY_DETECTOR", ROOT / "build" / "flaky-detector")).resolve()
# Nothing else is inherited, so that a test behaves the same inside a real workflow.
BASE_ENV = {
    name: value
    for name, value in os.environ.items()
    if name in ("PATH", "ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS")
}


@pytest.fixture
def detector(tmp_path):
    """Run the real binary, by default in an empty folder, and check its exit status."""

    def run(*arguments, status=0, env=None, cwd=tmp_path):
        result = subprocess.run(
            [BINARY, *map(str, arguments)],
            cwd=cwd,
            env={**BASE_ENV, "HOME": str(tmp_path), **(env or {})},
            capture_output=True,
            encoding="utf-8",
            timeout=300,
            check=False,
        )
        assert status is None or result.returncode == status, result.stderr
        return result

    return run


def needs(program):
    """A program that scripts/test installs. Without it a test is skipped, except in CI."""
    path = shutil.which(program)
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return path


@pytest.fixture
def github():
    """A fake GitHub whose traffic must agree with GitHub's OpenAPI description."""
    with FakeGitHub() as fake:
        yield fake
        assert contract_problems(fake) == []


@pytest.fixture
def runner(github, tmp_path):
    """Runs the Action against the fake, in an empty workspace."""
    return Runner(github, tmp_path / "workspace", local(BINARY))


@pytest.fixture
def shop(github, runner):
    return Shop(github, runner)


@pytest.fixture
def story(tmp_path, detector):
    return Story(tmp_path, detector)
