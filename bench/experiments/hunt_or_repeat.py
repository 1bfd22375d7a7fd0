#!/usr/bin/env python3
"""Give `hunt` and plain repeats the same time on one suite, and compare what they find.

Usage: hunt_or_repeat.py BINARY SECONDS [OPTION]... -- COMMAND...
Start it in the project. Plain repeats find a test that both passes and fails in them.
"""

import json
import subprocess
import sys
import tempfile
import time
from typing import Any


def main() -> None:
    binary, seconds, *rest = sys.argv[1:]

    def report(*words: str) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as results:
            command = [binary, *words, "--format=json", "--output-dir", results, *rest]
            done = subprocess.run(command, capture_output=True, check=False)
        if not done.stdout:
            sys.exit(done.stderr.decode())
        found: dict[str, Any] = json.loads(done.stdout)
        return found

    started = time.monotonic()
    hunted = report("hunt", "--budget", seconds)
    took = time.monotonic() - started

    failures: dict[str, int] = {}
    repeats = 0
    while time.monotonic() < started + 2 * took:
        repeats += 1
        for failure in report("run", "--max-failures=0", "--repeats=0")["failures"]:
            failures[failure["id"]] = failures.get(failure["id"], 0) + 1
    repeated = {test for test, count in failures.items() if count < repeats}
    flaky = {test["id"]: test["condition"] for test in hunted["tests"]}

    for test, condition in sorted(flaky.items()):
        print(f"{'both' if test in repeated else 'hunt'}     {test}: {condition}")
    for test in sorted(repeated - set(flaky)):
        print(f"repeats  {test}: failed {failures[test]} of {repeats}")
    for test in hunted["under_stress"]:
        print(f"stress   {test['id']}: {test['condition']}")
    print(
        f"In {took:.0f} s each: hunt found {len(flaky)} in {hunted['sweeps']} runs, and "
        f"{len(hunted['under_stress'])} more under stress; {repeats} repeats found "
        f"{len(repeated)}, of which hunt missed {len(repeated - set(flaky))}."
    )


if __name__ == "__main__":
    main()
