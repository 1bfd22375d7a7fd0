"""What `run` adds to a green run of a change with no new tests."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from baselines import Baseline
from checkouts import Checkout
from gates import Job, run_command
from tables import print_table

MOST_SHARE, MOST_SECONDS, MOST_MEGABYTES = 0.02, 0.1, 50


def time_green_run(checkout: Checkout, command: list[str]) -> float:
    checkout.cue()
    start = time.perf_counter()
    result = checkout.execute(*command)
    seconds = time.perf_counter() - start
    if result.returncode or len(checkout.take_attempts()) != len(checkout.suite.features):
        raise SystemExit(f"{command} was not one green run:\n{result.stdout}{result.stderr}")
    return seconds


def peak_megabytes(checkout: Checkout, command: list[str]) -> float:
    """VmHWM leaves out the children, but goes with the process.

    So its output is a full pipe, which holds it at its last step: printing the result.
    """
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(writing, bytes(4096))
    os.set_blocking(writing, True)
    results = checkout.folder / "results"
    shutil.rmtree(results)
    checkout.cue()
    with (
        subprocess.Popen(
            command,
            cwd=checkout.root,
            env=checkout.environment,
            stdin=subprocess.DEVNULL,
            stdout=writing,
            stderr=subprocess.DEVNULL,
        ) as process,
        open(reading, "rb") as output,
    ):
        os.close(writing)
        while process.poll() is None and not (results / "run/junit.xml").exists():
            time.sleep(0.05)
        time.sleep(1)
        status = Path(f"/proc/{process.pid}/status").read_text()
        output.read()
    checkout.take_attempts()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024


def measure(binary: str, work: Path, baseline: Baseline, rounds: int) -> list[object]:
    with tempfile.TemporaryDirectory(dir=work) as folder:
        checkout = Checkout(Path(folder), baseline.runner, baseline.suite)
        checkout.open_pull_request(baseline.suite.edit("invoice3", refactored=True))
        job = Job(binary, checkout, baseline.write_history(binary, checkout.folder))
        ours = [run_command(job, with_history) for with_history in (True, False)]
        commands = [checkout.command(), *ours]
        # They take turns, so that a busy moment falls on all. The first round fills the caches.
        times = [[time_green_run(checkout, one) for one in commands] for _ in range(rounds + 1)][1:]
        megabytes = max(peak_megabytes(checkout, command) for command in ours)
    bare, *wrapped = map(statistics.median, zip(*times, strict=True))
    added = [seconds - bare for seconds in wrapped]
    met = max(added) <= max(MOST_SECONDS, MOST_SHARE * bare) and megabytes <= MOST_MEGABYTES
    return [
        baseline.runner.name,
        f"{len(baseline.suite.features):,}",
        len(baseline.reports),
        f"{bare * 1000:.0f} ms",
        *(f"{seconds * 1000:+.0f} ms ({seconds / bare:+.0%})" for seconds in added),
        f"{megabytes:.0f} MB",
        "met" if met else "**missed**",
    ]


def print_overhead(binary: str, work: Path, baselines: Iterable[Baseline], rounds: int) -> None:
    print_table(
        f"A green run, medians of {rounds}",
        ["Runner", "Tests", "Runs in the history", "Bare", "With it", "Without", "Memory"]
        + [f"{MOST_SHARE:.0%} or {MOST_SECONDS * 1000:.0f} ms, in {MOST_MEGABYTES} MB"],
        (measure(binary, work, baseline, rounds) for baseline in baselines),
    )
