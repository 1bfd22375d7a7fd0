"""A quarantine's life in a working tree: --dry-run-pr and --apply."""

import json
import subprocess

import pytest
from quarantine_shop import (
    ERRORS,
    FILES,
    LIST,
    MARKER,
    SOURCE,
    STEADY,
    Shop,
    full_id,
    marked_in,
    report,
    without_marker,
)


@pytest.fixture
def shop(detector, tmp_path):
    return Shop(detector, tmp_path)


@pytest.fixture
def marked(shop):
    shop.ci(cart=3)
    assert shop.apply() == {"cart": "add"}
    return shop


@pytest.fixture
def on_trial(marked):
    marked.edit(SOURCE, "assert cart\n", "assert cart > 0\n")
    assert marked.apply() == {"cart": "unmark"}
    marked.advance(days=1)
    return marked


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_preview_writes_nothing_and_git_applies_it(shop, line_end):
    shop.write({SOURCE: FILES[SOURCE].replace("\n", line_end).rstrip()})
    shop.ci(cart=3, steady_l=2, errors={"steady_l": "ValueError: the last test"})
    before = snapshot(shop.root)
    preview = shop.scan("--dry-run-pr", "--open-pr").stdout
    assert snapshot(shop.root) == before
    assert f"{SOURCE}:4" in preview and "P P F P P F" in preview

    shop.apply()
    assert snapshot(shop.root) != before
    diff = shop.result["diff"].encode()
    subprocess.run(["git", "apply", "--reverse"], input=diff, cwd=shop.root, check=True)
    assert snapshot(shop.root) == before


def test_git_applies_the_whole_output(shop):
    shop.ci(cart=3)
    preview = shop.scan("--dry-run-pr").stdout
    subprocess.run(["git", "apply"], input=preview.encode(), cwd=shop.root, check=True)
    assert marked_in(shop.read(SOURCE)) == {"cart"}
    assert shop.apply() == {}


def test_an_entry_tells_what_the_gate_and_a_reader_need(shop):
    shop.write({"CODEOWNERS": "* @all\n/tests/ @octo/qa dev@example.com # testers\n"})
    shop.ci(cart=3, metadata={"variant": "linux"})
    shop.ci(metadata={"variant": "windows"})
    shop.apply("--retries", "4")
    entry = shop.entries["cart"]
    assert entry.pop("marker")["text"] == "@pytest.mark.flaky(reruns=4)"
    assert entry == {
        "id": full_id("cart"),
        "variants": ["linux"],
        "signatures": [ERRORS["cart"]],
        "date": "2026-03-08",
        "owner": "@octo/qa dev@example.com",
        "file": SOURCE,
        "failures": 4,
        "runs": 12,
        "state": "marked",
    }

    shop.ci(cart=3, metadata={"variant": "windows"})
    assert shop.apply() == {}, "its marker hides the failures"
    shop.write({SOURCE: FILES[SOURCE]})
    assert shop.apply() == {"cart": "record"}
    shop.ci(cart=3, metadata={"variant": "windows"})
    assert shop.apply() == {"cart": "widen"}
    assert shop.entries["cart"]["variants"] == ["linux", "windows"]
    assert shop.read(SOURCE) == FILES[SOURCE], "a marker that a person took off stays off"


def test_a_list_written_by_hand_keeps_its_keys_and_line_ends(shop):
    mine = {"id": full_id("mail"), "ticket": "OPS-7"}
    text = json.dumps({"note": "ask QA", "tests": [mine]}, indent=1).replace("\n", "\r\n")
    shop.write({LIST: "\ufeff" + text})
    shop.ci(cart=3, mail=4)
    assert shop.apply() == {"cart": "add"}
    written = json.loads(shop.read(LIST))
    assert (written["version"], written["note"], written["tests"][1]) == (1, "ask QA", mine)
    assert shop.read(LIST).count("\n") == shop.read(LIST).count("\r\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"tests": [\n{"id": "a"},,]}', "not valid JSON at line 2"),
        ('{"version": 2, "tests": {}}', "Upgrade flaky-detector"),
        ('{"tests": [{"name": "a"}]}', 'entry 1 of "tests" has no "id"'),
        ('{"tests": [{"id": "a", "date": "May"}]}', "the entry for 'a' needs a date"),
        ('{"tests": [{"id": "a"}, {"id": "a"}]}', "lists 'a' twice"),
    ],
)
def test_a_damaged_or_newer_list_is_never_overwritten(shop, text, message):
    shop.write({LIST: text})
    shop.ci(cart=3)
    before = snapshot(shop.root)
    assert message in shop.scan("--apply", status=1).stderr
    assert snapshot(shop.root) == before


def test_broken_and_excluded_tests_are_not_quarantined(shop):
    shop.ci(cart=3, login=4, search=2)
    shop.ci(cart=3, login=4, search=2, mail=1)
    assert shop.apply("--exclude", "tests/") == {}
    assert shop.apply("--exclude", "*::test_log?n", "--exclude", full_id("search")) == {
        "cart": "add"
    }


def test_counting_flips_does_not_quarantine_a_test_that_has_broken_since(shop):
    shop.ci(cart=3)
    shop.ci(20, cart=1)
    assert shop.apply("--rule", "flips") == {}


def test_with_no_retries_only_the_list_changes(shop):
    shop.ci(cart=3)
    assert shop.apply("--retries", "0") == {"cart": "add"}
    assert shop.read(SOURCE) == FILES[SOURCE]
    shop.ci(60)
    assert shop.apply() == {"cart": "release"}


def test_clean_runs_under_a_marker_lead_to_a_trial_and_never_to_release(marked):
    marked.ci(100, cart=3)
    assert marked.apply() == {}
    marked.ci(24, cart=3)
    assert marked.apply() == {"cart": "unmark"}
    assert marked.read(SOURCE) == FILES[SOURCE]
    assert marked.apply() == {}

    marked.ci(cart=3)
    assert marked.apply() == {"cart": "remark"}
    marked.ci(40, hours=24, cart=3)
    assert marked.apply() == {}, "the second wait is twice as long"
    marked.ci(21, hours=24, cart=3)
    assert marked.apply("--old-after-days", "60") == {"cart": "unmark"}
    assert "getting old" in marked.result["notices"][0]


def test_a_comment_is_no_change_to_the_test(marked):
    marked.edit(SOURCE, "assert cart\n", "assert cart  # slow on Mondays\n")
    assert marked.apply() == {}


def test_release_shows_its_sum_and_only_later_failures_count(on_trial):
    shop = on_trial
    shop.ci(19, hours=24)
    assert shop.apply() == {}
    shop.ci(1)
    assert shop.apply() == {"cart": "release"}
    reason = shop.result["changes"][0]["reason"]
    assert "4 of 12 runs" in reason and "(1 − 0.33)^20, or 1 in 3,325" in reason

    wide = ("--window-days", "90")
    assert shop.apply(*wide) == {}, "its old failures are in this window"
    shop.ci(cart=3)
    assert shop.apply(*wide) == {"cart": "add"}
    assert shop.entries["cart"]["relapses"] == 1
    assert "released" not in json.loads(shop.read(LIST))


@pytest.mark.parametrize(
    "metadata",
    [
        {"branch": "cut-long-ago"},
        {"branch": "feature", "pull_request": 7},
        {"branch": "flaky-quarantine", "pull_request": 8, "event": "pull_request"},
        {"attempt": 2, "commit": f"{1:040x}", "variant": ""},
    ],
)
def test_runs_of_older_code_decide_no_trial(on_trial, metadata):
    on_trial.ci(30, hours=24, metadata=metadata)
    assert on_trial.apply() == {}
    on_trial.ci(6, cart=3, metadata=metadata)
    assert on_trial.apply() == {}


def test_an_unreadable_report_releases_nothing(on_trial):
    on_trial.ci(30, hours=24)
    on_trial.add_run(report({"cart": ERRORS["cart"]})[:-40])
    assert on_trial.apply() == {}


def test_a_marker_of_the_projects_own_is_never_removed(shop):
    shop.ci(cart=3)
    own = "import pytest\n" + FILES[SOURCE].replace("def test_cart", f"{MARKER}\ndef test_cart")
    shop.write({SOURCE: own})
    assert shop.apply() == {"cart": "add"}
    shop.ci(60, hours=24, cart=3)
    assert shop.apply() == {}
    assert shop.read(SOURCE) == own

    shop.write({SOURCE: without_marker(own, "cart")})
    assert shop.apply() == {"cart": "record"}
    shop.ci(20)
    assert shop.apply() == {"cart": "release"}


def test_a_new_error_or_a_break_is_said_and_not_adopted(marked):
    before = marked.read(LIST)
    marked.ci(1, cart=1, errors={"cart": "TypeError: no such cart"})
    marked.ci(2)
    assert marked.apply() == {}
    (warning,) = marked.result["warnings"]
    assert "new error" in warning and "TypeError: no such cart" in warning

    marked.ci(20, cart=1)
    marked.edit(SOURCE, "assert cart\n", "assert not cart\n")
    assert f"{full_id('cart')} is quarantined, but now fails every run" in (
        marked.scan("--apply").stderr
    )
    assert marked.read(LIST) == before


def test_a_deleted_test_leaves_the_list_and_takes_our_import_along(marked):
    definition = "def test_cart():\n    cart = os.getpid()\n    assert cart\n\n\n"
    marked.edit(SOURCE, f"{MARKER}\n{definition}", "")
    assert marked.apply() == {"cart": "drop"}
    assert marked.read(SOURCE) == FILES[SOURCE].replace(definition, "")
    assert marked.apply() == {}, "though it is still flaky in the history"


def test_a_rename_that_cannot_be_followed_is_reported(marked):
    marked.edit(SOURCE, "def test_cart", "def test_basket")
    marked.ci(1)
    assert "renamed or deleted" in marked.scan("--apply").stdout
    assert marked.entries == {}


def test_a_test_with_no_source_is_listed_until_it_stops_running(shop):
    def run(**outcomes):
        shop.advance(hours=6)
        shop.add_run(report(dict.fromkeys(STEADY) | outcomes, "Shop.Billing"))

    for turn in range(8):
        run(tax=ERRORS["cart"] if turn % 2 else None)
    assert shop.apply() == {"tax": "add"}
    assert shop.result["changes"][0]["reason"].startswith("Not marked: ")
    for _ in range(4):
        run()
    assert shop.apply() == {}
    run()
    assert shop.apply() == {"tax": "drop"}
    assert shop.apply() == {}


def test_parameters_share_a_marker_and_a_trial(shop):
    source = 'import pytest\n\n\n@pytest.mark.parametrize("n", "ab")\ndef test_cart(n):\n    pass\n'
    shop.write({SOURCE: source})

    def ci(count, flaky=None, hours=6):
        for turn in range(count):
            shop.advance(hours=hours)
            outcomes = dict.fromkeys([*STEADY, "cart[a]", "cart[b]"])
            shop.add_run(report(outcomes | ({flaky: ERRORS["cart"]} if turn % 2 and flaky else {})))

    ci(8, "cart[a]")
    assert shop.apply() == {"cart[a]": "add"}
    ci(8, "cart[b]", hours=24)
    assert shop.apply() == {"cart[b]": "add"}
    assert shop.read(SOURCE).count(MARKER) == 1
    ci(25, hours=24)
    assert shop.apply() == {}, "only the first is due"
    ci(6, hours=24)
    assert shop.apply() == {"cart[a]": "unmark", "cart[b]": "unmark"}
    assert shop.read(SOURCE) == source


@pytest.mark.parametrize(
    ("flake", "answer"),
    [
        ('<flakyFailure message="Timeout"/>', "likely"),
        ('<failure message="Timeout"/><rerunFailure message="Timeout"/>', "unlikely"),
    ],
)
def test_past_retries_tell_whether_one_helps(shop, flake, answer):
    for turn in range(9):
        shop.advance(hours=6)
        text = report(dict.fromkeys(["cart", *STEADY]))
        shop.add_run(text.replace("</testcase>", f"{flake}</testcase>", turn % 2))
    assert f"A retry is {answer} to help" in shop.scan("--dry-run-pr").stdout


def test_the_body_says_when_the_plugin_is_missing(shop):
    shop.ci(cart=3)
    assert "pytest-rerunfailures" not in shop.scan("--dry-run-pr").stdout
    shop.write({"requirements.txt": "pytest\n"})
    assert "pytest-rerunfailures" in shop.scan("--dry-run-pr").stdout


def test_fifty_tests_with_one_cause_are_one_group(shop):
    names = [f"pay_{number}" for number in range(400)]
    shop.write({SOURCE: "".join(f"def test_{name}():\n    pass\n" for name in names)})
    for turn in range(40):
        shop.advance(hours=1)
        failing = dict.fromkeys(names[turn % 10 : 50 : 10], ERRORS["login"])
        shop.add_run(report(dict.fromkeys(names) | failing))
    preview = json.loads(shop.scan("--dry-run-pr", "--format", "json").stdout)["quarantine"]
    assert preview["body"].count("### ") == preview["body"].count(ERRORS["login"]) == 1
    assert len(preview["changes"]) == 25
    assert len(shop.apply()) == 50, "--apply has no cap"
