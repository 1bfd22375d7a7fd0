import csv
import io
import json
from xml.etree import ElementTree

import pytest
from histories import TEST, Repository

FORMULAS = [
    "=1+1",
    "+SUM(A1)",
    "-2+3",
    "@cmd",
    " =1",
    "＝1",
    'a;=1+1;"=2',
    'a",=1',
    "a\n=1",
    "a\t=1",
]


def test_csv_has_a_row_for_each_listed_test(detector, tmp_path):
    output = detector(Repository(tmp_path).runs("PFPFP").history, "--format=csv").stdout
    (row,) = csv.DictReader(io.StringIO(output))
    assert None not in row and None not in row.values()
    assert (row["test"], row["status"], row["flips"], row["rate"]) == (TEST, "flaky", "4", "0.4000")
    assert (row["variants"], row["last_flake"]) == ("linux", "2026-03-02T04:00:00Z")


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_no_cell_is_a_formula_wherever_a_spreadsheet_splits(detector, tmp_path, delimiter):
    repository = Repository(tmp_path)
    for failed in [False, True] * 3:
        others = {f"{text}::{n}": text if failed else "P" for n, text in enumerate(FORMULAS)}
        repository.runs("P", others=others, variant="=x;=y")
    output = detector(repository.history, "--format=csv").stdout
    rows = list(csv.reader(io.StringIO(output), delimiter=delimiter))
    assert len(rows) == len(FORMULAS) + 1
    assert [c for row in rows for c in row if c.lstrip().startswith(tuple("=+-@＝"))] == []


@pytest.mark.parametrize(("outcomes", "message"), [("PPP", "none"), ("PFPFP", "1")])
def test_the_badge_counts_flaky_tests(detector, tmp_path, outcomes, message):
    history = Repository(tmp_path).runs(outcomes).history
    for name in ("badge.svg", "badge.json"):
        detector(history, "--badge", name)
    image = ElementTree.parse(tmp_path / "badge.svg").getroot()
    assert image.get("aria-label") == f"flaky tests: {message}"
    assert json.loads((tmp_path / "badge.json").read_text())["message"] == message
