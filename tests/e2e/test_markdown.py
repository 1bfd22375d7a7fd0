"""The summary as GitHub's own Markdown parser renders it."""

import html
import re
import subprocess

import pytest
from conftest import ROOT
from histories import OTHER_ERROR, Repository

GOLDEN = ROOT / "tests/unit/golden"
HOSTILE = [
    "a|b `c` ``d``",
    "<img src=x onerror=y></details></code><!-- flaky-detector -->",
    "[link](https://example.com) ![i](https://example.com/i.png) **bold** $x$",
    "@octocat #12 \\| ```",
]


def rendered(markdown):
    command = ["cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", "-e", "strikethrough"]
    return subprocess.run(
        command, input=markdown, capture_output=True, text=True, check=True
    ).stdout


@pytest.mark.parametrize("text", HOSTILE)
def test_names_and_messages_stay_text(detector, tmp_path, text):
    repo = Repository(tmp_path)
    for outcome in ["P", text, "P", text, "P"]:
        repo.runs("P", others={f"x::{text}": outcome}, variant=text, id=f"{text}{repo.count}")
    current = repo.current(text, others={f"x::{text}": text}, variant=text)
    page = rendered(detector(repo.history, "--current", current, "--format", "markdown").stdout)
    assert f"x::{text}" in html.unescape(page).replace("\u2060", "")
    assert not re.search(r"<(img|a |em|!--)", page)
    assert page.count("<details>") == page.count("</details>") == 1
    assert page.count("<td") == 3
    assert not re.search(r"@octocat|#12", re.sub(r"(?s)<code.*?</code>", "", page))


def test_the_first_line_is_what_a_hurried_author_needs(detector, tmp_path):
    repo = Repository(tmp_path)
    flakes = [f"x::flake_{number}" for number in range(3)]
    for outcome in "PFPPFPP":
        repo.runs("P", others=dict.fromkeys(flakes, outcome))
    current = repo.current(OTHER_ERROR, others=dict.fromkeys(flakes, "F"))
    summary = detector(repo.history, "--current", current, "--format", "markdown").stdout
    assert summary.splitlines()[0].endswith("1 failure looks like yours; 3 are known flakes")
    assert summary.index("test_total") < summary.index("<details>") < summary.index("flake_0")


@pytest.mark.parametrize("golden", sorted(GOLDEN.glob("*/*.md")), ids=lambda path: path.stem)
def test_no_markup_or_bare_code_is_left_in_the_prose_of_a_golden_file(golden):
    page = re.sub(r"(?s)<(code|h1).*?</\1>|<!--.*?-->", "", rendered(golden.read_text()))
    assert not re.search(r"\*\*|`|\| |test_|&amp;#", re.sub(r"<[^>]*>", "", page))


def test_many_failures_with_one_error_show_a_real_message(detector, tmp_path):
    repo = Repository(tmp_path).runs("P" * 7)
    many = {f"a::test_{n}": f"AssertionError: {n} != 100" for n in reversed(range(73))}
    current = repo.current(OTHER_ERROR, others=many)
    summary = detector(repo.history, "--current", current, "--format", "markdown").stdout
    assert summary.startswith("### ❌ 74 failures may be yours, 73 of them with the same error\n")
    assert "!= 100" in summary and "# != #" not in summary


def test_one_test_has_one_rate_on_a_page(detector, tmp_path):
    repo = Repository(tmp_path).runs("PFPPPFPPPPFPPPPFPPP")
    summary = detector(repo.history, "--current", repo.current(), "--format", "markdown").stdout
    assert "25% of runs (5 of 20)" in summary and "**25%**" in summary and "21%" not in summary


def test_thousands_of_flaky_tests_are_cut_to_fit_with_their_totals(detector, tmp_path):
    repo = Repository(tmp_path)
    for outcome in "PFPFP":
        tests = {
            f"x::test_{n}": "P" if outcome == "P" else f"Error: {chr(0x4E00 + n)}"
            for n in range(3000)
        }
        repo.runs("P", only=tests)
    summary = detector(repo.history, "--format", "markdown").stdout
    assert len(summary.encode()) < 2**20
    shown = summary.count("| **`x::test_")
    assert "3,000 flaky tests" in summary and f"… and {3000 - shown:,} more." in summary
