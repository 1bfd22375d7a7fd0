#!/usr/bin/env python3
"""Score blame from history alone on real flaky tests, run unchanged and with mutants.

    bench/mutants/mutants.py record WORK [--project NAME]...
    bench/mutants/mutants.py score WORK BINARY... [--misses]

`record` needs Linux, pip, go and npm. It fetches each project, runs its tests unchanged under the
condition that makes them flake, and then calmly with one mutant at a time. The mutants are seeded
but the pauses meet real timing, so no two recordings give the same counts.

`score` runs no tests. The first unchanged runs are the default branch's history, and every other
run is judged as a pull request. The aim: at least 95% of the flakes' failures are excused, and at
most 10% of the bugs'.
"""

from __future__ import annotations

import argparse
import resource
import sys
from pathlib import Path

from judgements import judge
from real_projects import PROJECTS
from recorder import record
from recordings import Recording
from score_tables import print_misses, print_scores


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    recording, scoring = commands.add_parser("record"), commands.add_parser("score")
    for command in (recording, scoring):
        command.add_argument("work", type=lambda path: Path(path).resolve())
        command.add_argument("--project", choices=PROJECTS, action="append", help="by default, all")
    scoring.add_argument("binaries", nargs="+", type=lambda path: Path(path).resolve())
    scoring.add_argument("--misses", action="store_true", help="list each wrong verdict")
    return parser.parse_args()


def score(recordings: list[Recording], binary: Path, misses: bool) -> None:
    results = [judge(binary, recording) for recording in recordings]
    print_scores(binary.name, results)
    if misses:
        print_misses(binary.name, results)


def main() -> None:
    options = parse_options()
    recordings = [Recording(options.work / name) for name in options.project or PROJECTS]
    if options.command == "record":
        for recording in recordings:
            record(PROJECTS[recording.name], recording)
    else:
        if missing := [one.name for one in recordings if not one.is_complete()]:
            sys.exit(f"Not recorded in {options.work}: {', '.join(missing)}")
        for binary in options.binaries:
            score(recordings, binary, options.misses)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"Took {(usage.ru_utime + usage.ru_stime) / 60:.1f} CPU minutes", file=sys.stderr)


if __name__ == "__main__":
    main()
