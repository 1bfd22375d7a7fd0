"""The commits of a pytest project at which tests vanished and others appeared.

Python's own parser finds the tests, so that nothing here shares code with flaky-detector.
"""

from __future__ import annotations

import ast
import subprocess
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath


@dataclass(frozen=True)
class Test:
    classname: str
    name: str
    # Its syntax tree, less its name.
    code: str
    source: str


@dataclass
class Commit:
    sha: str
    parent: str
    subject: str
    vanished: dict[str, Test] = field(default_factory=dict)
    appeared: dict[str, Test] = field(default_factory=dict)
    # In the files that the commit changes.
    kept: dict[str, Test] = field(default_factory=dict)

    def evident_pairs(self) -> dict[str, str]:
        """The tests whose syntax tree no other that vanished or appeared has."""
        before = Counter(test.code for test in self.vanished.values())
        after = Counter(test.code for test in self.appeared.values())
        heirs = {test.code: key for key, test in self.appeared.items()}
        return {
            key: heirs[test.code]
            for key, test in self.vanished.items()
            if before[test.code] == after[test.code] == 1
        }


def git(clone: Path, *arguments: str) -> str:
    return subprocess.check_output(["git", "-C", clone, *arguments]).decode(errors="replace")


def is_test_file(path: str) -> bool:
    return path.endswith(".py") and PurePosixPath(path).name.startswith("test_")


def tests_in(text: str, nodes: list[ast.stmt], classname: str) -> Iterator[Test]:
    for node in nodes:
        if isinstance(node, ast.ClassDef) and (node.name.startswith("Test") or node.bases):
            yield from tests_in(text, node.body, f"{classname}.{node.name}")
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            name, node.name = node.name, ""
            first = min(one.lineno for one in [node, *node.decorator_list])
            source = "\n".join(text.split("\n")[first - 1 : node.end_lineno])
            if name.startswith("test"):
                yield Test(classname, name, ast.dump(node), source)


def tests_at(clone: Path, commit: str, paths: list[str]) -> dict[str, Test]:
    tests = {}
    for path in paths:
        text = git(clone, "show", f"{commit}:{path}")
        module = path.removesuffix(".py").replace("/", ".")
        for test in tests_in(text, ast.parse(text).body, module):
            tests[f"{test.classname}::{test.name}"] = test
    return tests


def turnovers(clone: Path, span: str) -> Iterator[Commit]:
    """Along first parents, oldest first. Commits with Python 2's syntax are passed over."""
    log = git(clone, "log", "--first-parent", "--reverse", "--format=%H %P|%s", span, "--", "*.py")
    for line in log.splitlines():
        commits, _, subject = line.partition("|")
        sha, *parents = commits.split()
        if not parents:
            continue
        status = git(clone, "diff", "--no-renames", "--name-status", parents[0], sha)
        files = [row.split("\t") for row in status.splitlines() if is_test_file(row[2:])]
        try:
            before = tests_at(clone, parents[0], [path for how, path in files if how != "A"])
            after = tests_at(clone, sha, [path for how, path in files if how != "D"])
        except SyntaxError:
            continue
        commit = Commit(sha, parents[0], subject)
        commit.vanished = {key: test for key, test in before.items() if key not in after}
        for key, test in after.items():
            (commit.kept if key in before else commit.appeared)[key] = test
        if commit.vanished and commit.appeared:
            yield commit
