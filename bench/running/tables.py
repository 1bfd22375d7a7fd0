"""Markdown tables."""

from __future__ import annotations

from collections.abc import Iterable, Sequence


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n")
    print("|", " | ".join(columns), "|\n|" + "---|" * len(columns))
    for row in rows:
        print("|", " | ".join(str(cell).replace("|", r"\|") for cell in row), "|", flush=True)


def share(answers: Sequence[bool]) -> str:
    return (
        f"{sum(answers)} of {len(answers)} ({sum(answers) / len(answers):.0%})" if answers else ""
    )
