#!/usr/bin/env python3
"""Time `reproduce` against detect-test-pollution, given the same failing order.

Usage: pollution_speed.py BINARY VICTIM PATH
Start it in the project, with a Python that has pytest and detect-test-pollution. The order is that
of PATH's tests, with the victim last.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path


def seconds_for(command: list[str]) -> float:
    started = time.monotonic()
    subprocess.run(command, capture_output=True, check=True)
    return time.monotonic() - started


def main() -> None:
    binary, victim, path = sys.argv[1:]
    pytest = [sys.executable, "-m", "pytest"]
    listed = subprocess.check_output([*pytest, "--collect-only", "-q", path], text=True)
    order = [line for line in listed.splitlines() if "::" in line and line != victim] + [victim]
    with tempfile.TemporaryDirectory() as folder:
        ids = Path(folder) / "ids"
        ids.write_text("\n".join(order) + "\n")
        peer = [
            str(Path(sys.executable).parent / "detect-test-pollution"),
            "--failing-test",
            victim,
        ]
        theirs = ours = 0.0
        for _ in range(3):
            theirs += seconds_for([*peer, "--testids-file", str(ids)])
            ours += seconds_for(
                [binary, "reproduce", victim, "--output-dir", folder, "--", *pytest, *order]
            )
    print(f"{len(order)} tests: {ours / 3:.1f} s against {theirs / 3:.1f} s, {ours / theirs:.2f}x")


if __name__ == "__main__":
    main()
