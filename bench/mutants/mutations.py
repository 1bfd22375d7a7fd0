"""Mechanical edits of one line of Python, Go or JavaScript. No edit moves another line."""

from __future__ import annotations

import difflib
import random
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from toolchain import Line

OPPOSITES = [
    *[(" == ", " != "), (" === ", " !== "), (" < ", " >= "), (" > ", " <= ")],
    *[(" && ", " || "), (" and ", " or "), (" is None", " is not None")],
    *[(" + ", " - "), (" * ", " / "), (" += ", " -= "), ("++", "--")],
    *[("True", "False"), ("true", "false")],
]
SWAPS = dict(OPPOSITES) | {right: left for left, right in OPPOSITES}
SWAPPABLE = re.compile(
    "|".join(rf"\b{one}\b" if one.isalpha() else re.escape(one) for one in SWAPS)
)
NUMBER = re.compile(r"(?<![\w.])\d+(?![\w.])")
STRING = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
# A whole call or assignment, but no declaration, which later lines would miss.
STATEMENT = re.compile(r"^\s*([\w.\[\]]+(?:\(.*\)| [-+]?= .*[^,({\[\s]|\+\+|--);?)\s*$")


@dataclass(frozen=True)
class Syntax:
    comment: str
    condition: str
    negation: str
    empty_statement: str


SYNTAXES = {
    ".py": Syntax("#", r"^\s*(?:el)?if (.+):\s*$", "not ({})", "pass"),
    ".go": Syntax("//", r"\bif (?:.*; )?(.+) \{\s*$", "!({})", ""),
    ".js": Syntax("//", r"\bif \((.+)\) \{\s*$", "!({})", ""),
}


@dataclass(frozen=True)
class Mutant:
    file: str
    number: int
    line: str

    def apply(self, source: str) -> str:
        lines = source.split("\n")
        lines[self.number - 1] = self.line
        return "\n".join(lines)


def mutated_lines(line: str, syntax: Syntax) -> Iterator[str]:
    def replaced(span: tuple[int, int], text: str) -> str:
        return line[: span[0]] + text + line[span[1] :]

    code = re.sub(STRING, lambda string: "_" * len(string[0]), line).partition(syntax.comment)[0]
    for match in SWAPPABLE.finditer(code):
        yield replaced(match.span(), SWAPS[match[0]])
    for match in NUMBER.finditer(code):
        yield replaced(match.span(), str(int(match[0]) + 1))
    if condition := re.search(syntax.condition, code):
        text = line[condition.start(1) : condition.end(1)]
        yield replaced(condition.span(1), syntax.negation.format(text))
    if statement := STATEMENT.match(code):
        yield replaced(statement.span(1), syntax.empty_statement)


def draw_mutants(root: Path, lines: Collection[Line], count: int) -> list[Mutant]:
    sources = {file: (root / file).read_text().split("\n") for file in {file for file, _ in lines}}
    mutants = [
        Mutant(file, number, line)
        for file, number in sorted(lines)
        for line in mutated_lines(sources[file][number - 1], SYNTAXES[Path(file).suffix])
    ]
    random.Random(1).shuffle(mutants)
    return mutants[:count]


def unified_diff(file: str, before: str, after: str) -> str:
    lines = difflib.unified_diff(
        before.splitlines(), after.splitlines(), f"a/{file}", f"b/{file}", lineterm=""
    )
    return "\n".join([f"diff --git a/{file} b/{file}", *lines, ""])
