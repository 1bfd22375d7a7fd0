"""Commands, run calmly or with pauses like those of an overloaded machine."""

from __future__ import annotations

import os
import random
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]

# With DATASTORE, bottleneck's tests would look for a Redis server.
NOT_INHERITED = ("PYTEST_", "PYTHON", "NODE_OPTIONS", "DATASTORE", "BUILD", "DEBUG")
ENVIRONMENT = {key: text for key, text in os.environ.items() if not key.startswith(NOT_INHERITED)}


@dataclass(frozen=True)
class Pauses:
    """Each pause and each gap lasts from nothing up to this many seconds."""

    longest: float
    longest_gap: float


def output_of(command: Command, folder: Path) -> str:
    return subprocess.check_output(command, cwd=folder, env=ENVIRONMENT, text=True)


def run_tests(command: Command, folder: Path, limit: float, pauses: Pauses | None = None) -> bool:
    """Whether the command ended within `limit` seconds. Its report tells the rest."""
    deadline = time.monotonic() + limit
    process = subprocess.Popen(
        command,
        cwd=folder,
        env=ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        while time.monotonic() < deadline:
            with suppress(subprocess.TimeoutExpired):
                process.wait(random.uniform(0, pauses.longest_gap) if pauses else limit)
                return True
            if pauses:
                os.killpg(process.pid, signal.SIGSTOP)
                time.sleep(random.uniform(0, pauses.longest))
                os.killpg(process.pid, signal.SIGCONT)
        return False
    finally:
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
