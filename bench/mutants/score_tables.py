"""The scores and the wrong verdicts, as Markdown tables."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from judgements import Judgement, Verdict
from pull_requests import Kind

Row = dict[str, object]


def print_table(title: str, rows: Sequence[Row]) -> None:
    print(f"\n### {title}\n")
    if not rows:
        print("None.")
        return
    print("|", " | ".join(rows[0]), "|\n|" + "---|" * len(rows[0]))
    for row in rows:
        cells = (" ".join(str(cell).split()).replace("|", r"\|") for cell in row.values())
        print("|", " | ".join(cells), "|")


def share(answers: Iterable[bool]) -> str:
    given = list(answers)
    return f"{sum(given)} of {len(given)} ({sum(given) / len(given):.1%})" if given else "-"


def verdicts_of(judgement: Judgement, kind: Kind, *, flagged: bool = True) -> list[Verdict]:
    return [v for v in judgement.verdicts if v.pull_request.kind is kind and v.flagged == flagged]


def flagged_row(judgement: Judgement) -> Row:
    flakes, bugs = verdicts_of(judgement, Kind.FLAKE), verdicts_of(judgement, Kind.BUG)
    beside_code = verdicts_of(judgement, Kind.FLAKE_BESIDE_CODE)
    return {
        "Project": judgement.project,
        "Flaky tests flagged": f"{judgement.flagged_tests} of {judgement.flaky_tests}",
        "Flakes excused": share(one.excused for one in flakes),
        "Flakes excused beside a code change": share(one.excused for one in beside_code),
        "Bugs' failures excused": share(one.excused for one in bugs),
        "Bugs' failures with a flake's text": share(one.same_text_as_a_flake for one in bugs),
        "The same, addresses aside": share(one.same_text_but_for_addresses for one in bugs),
    }


def unflagged_row(judgement: Judgement) -> Row:
    def excused(kind: Kind) -> str:
        return share(one.excused for one in verdicts_of(judgement, kind, flagged=False))

    return {
        "Project": judgement.project,
        "Flakes excused": excused(Kind.FLAKE),
        "Bugs' failures excused": excused(Kind.BUG),
    }


def gate_row(judgement: Judgement) -> Row:
    def passed(kind: Kind, *, only_flaky: bool = False) -> str:
        return share(
            answer
            for one, answer in judgement.gates_passed
            if one.kind is kind and (one.only_flaky_tests_failed or not only_flaky)
        )

    return {
        "Project": judgement.project,
        "Red unchanged runs": passed(Kind.FLAKE),
        "Mutants that fail a flaky test": passed(Kind.BUG),
        "Mutants that fail only flaky tests": passed(Kind.BUG, only_flaky=True),
    }


def total(judgements: Sequence[Judgement]) -> Judgement:
    return Judgement(
        "Total",
        sum(one.flaky_tests for one in judgements),
        sum(one.flagged_tests for one in judgements),
        [verdict for one in judgements for verdict in one.verdicts],
        [gate for one in judgements for gate in one.gates_passed],
    )


def print_scores(binary: str, judgements: Sequence[Judgement]) -> None:
    for title, row in {
        "failures of tests that the history has flagged": flagged_row,
        "failures of tests not yet flagged": unflagged_row,
        "runs that pass the gate": gate_row,
    }.items():
        print_table(f"{binary}: {title}", [row(one) for one in [*judgements, total(judgements)]])


def print_misses(binary: str, judgements: Sequence[Judgement]) -> None:
    rows: list[Row] = [
        {
            "Project": judgement.project,
            "Run": "/".join(one.pull_request.run.parts[-2:]),
            "Truth": kind.value,
            "Test": one.test,
            "Blame": one.blame,
            "Ground": one.ground,
            "A flake's text": ("yes" if one.same_text_as_a_flake else "no") * (kind is Kind.BUG),
            "Message": one.message[:200],
        }
        for kind in Kind
        for judgement in judgements
        for one in verdicts_of(judgement, kind)
        if one.excused == (kind is Kind.BUG)
    ]
    print_table(f"{binary}: wrong verdicts on flagged tests", rows)
