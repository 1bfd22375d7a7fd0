#!/usr/bin/env python3
"""Mark every test in real projects, check them, unmark them and compare the bytes.

    bench/marker_trial.py FOLDER... [--ids FOLDER_NAME=COMMAND]...

Each folder is edited in place and put back, so use a spare checkout. Every edited file is parsed
by its language's own parser. COMMAND runs in the folder before and after marking; it should print
the ids of the tests that the real runner finds, and both outputs must hold the same lines.
"""

import argparse
import ast
import json
import os
import subprocess
import sys
import tempfile
import time
import tomllib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("FLAKY_TEST_CACHE", ROOT / "build" / "cache"))
SKIPPED_FOLDERS = {".git", "node_modules", "target", "__pycache__", ".pytest_cache"}
ESBUILD = str(CACHE / "node" / "node_modules" / ".bin" / "esbuild")
SCRIPT_PARSER = [ESBUILD, "--loader:.js=jsx", "--log-level=error", "--outdir={scratch}"]
PARSERS = {
    **dict.fromkeys([".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts"], SCRIPT_PARSER),
    ".rb": ["ruby", "-e", "ARGV.each { |path| RubyVM::InstructionSequence.compile_file(path) }"],
    ".java": [
        "javac",
        "-encoding",
        "UTF-8",
        "-XDshould-stop.ifError=PARSE",
        "-XDshould-stop.ifNoError=PARSE",
    ],
}


@dataclass
class Trial:
    name: str
    results: list[dict[str, Any]]
    broken_files: set[str]
    ids: str
    seconds: float

    def row(self) -> str:
        named = [test for test in self.results if not test["generated"]]
        placed = [test for test in named if test["marker"]]
        runners = ", ".join(sorted({test["runner"] for test in self.results}))
        broken = sum(test["marker"]["file"] in self.broken_files for test in placed)
        share = f"{len(placed) / len(named):.1%}" if named else "-"
        cells = [self.name, runners, len(named), len(placed), share, len(named) - len(placed)]
        cells += [broken, len(self.results) - len(named), self.ids]
        return "| " + " | ".join(map(str, cells)) + " |"


def snapshot(folder: Path) -> dict[str, bytes]:
    files = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in SKIPPED_FOLDERS]
        for path in (Path(parent, name) for name in names):
            if not path.is_symlink():
                files[path.relative_to(folder).as_posix()] = path.read_bytes()
    return files


def differing(one: dict[str, bytes], other: dict[str, bytes]) -> set[str]:
    return {path for path in one.keys() | other.keys() if one.get(path) != other.get(path)}


def parses(folder: Path, suffix: str, paths: list[str]) -> bool:
    if suffix in PARSERS:
        with tempfile.TemporaryDirectory() as scratch:
            command = [part.replace("{scratch}", scratch) for part in PARSERS[suffix]]
            return subprocess.run([*command, *paths], cwd=folder, check=False).returncode == 0
    try:
        for path in paths:
            if suffix == ".py":
                ast.parse((folder / path).read_bytes())
            else:
                tomllib.loads((folder / path).read_text())
    except (SyntaxError, tomllib.TOMLDecodeError):
        return False
    return True


def unparsable(folder: Path, paths: set[str]) -> set[str]:
    broken = set()
    for suffix in {Path(path).suffix for path in paths}:
        alike = [path for path in paths if Path(path).suffix == suffix]
        if not parses(folder, suffix, alike):
            broken |= {path for path in alike if not parses(folder, suffix, [path])}
    return broken


def runner_ids(folder: Path, command: str | None) -> list[str]:
    if command is None:
        return []
    run = subprocess.run(command, shell=True, cwd=folder, stdout=subprocess.PIPE, check=False)
    return sorted(run.stdout.decode().splitlines())


def run_trial(driver: Path, folder: Path, ids_command: str | None) -> Trial:
    ids = runner_ids(folder, ids_command)
    if ids_command and not ids:
        sys.exit(f"{folder}: the command printed no ids")
    original = snapshot(folder)
    with tempfile.NamedTemporaryFile() as records:
        started = time.monotonic()
        subprocess.run([driver, "mark", folder], stdout=records, check=True)
        seconds = time.monotonic() - started
        try:
            broken = unparsable(folder, differing(original, snapshot(folder)))
            same_ids = runner_ids(folder, ids_command) == ids
        finally:
            left = json.loads(subprocess.check_output([driver, "unmark", folder, records.name]))
        results = json.loads(Path(records.name).read_bytes())
    broken |= {marker["file"] for marker in left} | differing(original, snapshot(folder))
    verdict = f"{len(ids):,} same" if same_ids else "CHANGED"
    return Trial(folder.name, results, broken, verdict if ids_command else "not run", seconds)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--driver", type=Path, default=ROOT / "build" / "marker-trial")
    parser.add_argument("--ids", action="append", default=[], metavar="FOLDER_NAME=COMMAND")
    arguments = parser.parse_args()
    commands = dict(pair.split("=", 1) for pair in arguments.ids)
    trials = [
        run_trial(arguments.driver, folder.resolve(), commands.get(folder.resolve().name))
        for folder in arguments.folders
    ]
    print("| Suite | Runner | Named | Placed | Share | Refused | Broken | Generated | Ids |")
    print("|---|---|--:|--:|--:|--:|--:|--:|---|")
    for trial in trials:
        print(trial.row())
    for trial in trials:
        print(f"\n{trial.name}: marked in {trial.seconds:.1f} s")
        named = (test for test in trial.results if not test["generated"])
        refusals = Counter(test["refusal"].split(":")[0] for test in named if test["refusal"])
        for reason, count in refusals.most_common():
            print(f"  {count:5} {reason}")
        for path in sorted(trial.broken_files):
            print(f"  BROKEN {path}")
    return int(any(trial.broken_files or trial.ids == "CHANGED" for trial in trials))


if __name__ == "__main__":
    sys.exit(main())
