"""`link-issues`: what the tracker knows of a flaky test."""

import json

import pytest
from fake_github import User
from fake_github.routes.issues import Tracker, add_issue, set_state
from fake_model import KEY, FakeModel
from histories import Repository
from shop import READ_ONLY

REPORTER = User("reporter")
LINKING = {"link-issues": "true", "issues": "true"}
LONG_ERROR = "PoolError: no connection to the ledger came free within 30s (pool size 4)"


def test_an_existing_issue_is_linked_and_no_second_is_opened(shop, github, runner):
    shop.add_past()
    theirs = add_issue(github, REPORTER, "test_login times out now and then")
    for _ in range(2):
        step = runner.step(github.add_run("schedule"), LINKING)
        assert list(github.state(Tracker).issues) == [theirs.number]
    (pull,) = github.pulls.values()
    for text in (step.summary, pull.body):
        assert github.url(f"issues/{theirs.number}") in text
    assert [link["number"] for link in step.report["tests"][0]["reports"]] == [theirs.number]


@pytest.mark.parametrize("kind", ["closed", "rejected", "unrelated"])
def test_other_issues_do_not_stand_in_for_a_tracking_issue(shop, github, runner, kind):
    shop.add_past()
    title = "Rename test_login" if kind == "unrelated" else "test_login is flaky"
    theirs = add_issue(github, REPORTER, title)
    set_state(github, theirs, "closed" if kind == "closed" else "open")
    if kind == "rejected":
        runner.write({".github/flaky-reports.txt": f"rejected {theirs.number}\n"})
    runner.step(github.add_run("schedule"), LINKING)
    assert len(github.state(Tracker).issues) == 2


def test_few_requests_still_reach_an_old_open_issue(shop, github):
    shop.add_past()
    theirs = add_issue(github, REPORTER, "test_login is flaky")
    github.advance(minutes=1)
    for _ in range(350):
        set_state(github, add_issue(github, REPORTER, "Wish"), "closed")
    inputs = {"link-issues": "true", "link-issues-requests": 4}
    step = shop.step(github.add_run("push"), inputs=inputs)
    assert github.url(f"issues/{theirs.number}") in step.summary
    assert sum(request.path.endswith("/issues") for request in step.api_requests) == 3


def test_a_tracker_that_cannot_be_read_is_a_warning(shop, github):
    shop.add_past()
    step = shop.step(github.add_run("push"), inputs=LINKING, permissions=READ_ONLY)
    assert any("`issues: read`" in warning for warning in step.messages("warning"))


def test_which_reports_speak_of_a_test(detector, github, tmp_path):
    linked = {
        "shop.CartTest::adds": ["CartTest.adds is flaky"],
        "shop.TaxTest::adds": [],
        "tests.test_tax::test_rate[eur]": ["`test_rate[usd]` failed on CI"],
        "tests.test_rate::test_other": [],
        "pkg/sync::TestPeer/slow": ["--- FAIL: TestPeer/slow"],
        "pkg/sync::TestPeer/fast": [],
        "src/ui.test.ts::Menu > closes on escape": ['Flaky: "closes on escape"'],
        "tests.test_db::test_ledger": [LONG_ERROR.replace("30", "45")],
    }
    decoys = ["test_rate_limit is flaky", "test_rate.py is flaky", "A flaky test adds noise"]
    for title in [*decoys, *(title for titles in linked.values() for title in titles)]:
        add_issue(github, REPORTER, title, "AssertionError: wrong")
    repository = Repository(tmp_path)
    errors = dict.fromkeys(linked, "AssertionError: wrong")
    errors["tests.test_db::test_ledger"] = LONG_ERROR
    for _ in range(2):
        for test, error in errors.items():
            repository.runs("P", others=dict.fromkeys(linked, "P") | {test: error})
    repository.runs("P", others=dict.fromkeys(linked, "P"))
    command = [repository.history, "--link-issues", "--rule=flips", "--format=json"]
    tests = json.loads(detector(*command, env=github.env).stdout)["tests"]
    assert {t["id"]: [link["title"] for link in t.get("reports", [])] for t in tests} == linked


@pytest.mark.parametrize("title", ["test_total is flaky", "test_stock sometimes times out"])
def test_an_earlier_fix_goes_into_the_request_for_a_new_one(detector, github, tmp_path, title):
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/test_cart.py").write_text(
        "import time\ndef test_total():\n  time.sleep(1)\n"
    )
    for reported, code in [(title, "wait_until_drained()"), ("Flaky test: no seed", "seed(1)")]:
        issue = add_issue(github, REPORTER, reported)
        pull = github.add_pull(code[:4], {"tests/x.py": code}, body=f"Fixes #{issue.number}")
        github.merge_pull(pull)
        set_state(github, issue, "closed")
    history = Repository(tmp_path).runs("PFPFP").history
    command = ["diagnose", history, "--link-issues", "--llm-show-prompt"]
    prompts = detector(*command, env=github.env).stdout
    assert "+wait_until_drained()" in prompts and "seed(1)" not in prompts


@pytest.mark.parametrize("merged", [True, False])
def test_the_action_shows_its_model_only_a_merged_fix(shop, github, runner, merged):
    shop.add_past()
    issue = add_issue(github, REPORTER, "test_login is flaky")
    pull = github.add_pull("fix", {"tests/x.py": "await_login()"}, body=f"Fixes #{issue.number}")
    if merged:
        github.merge_pull(pull)
    set_state(github, issue, "closed")
    with FakeModel() as model:
        asking = {"llm-model": "m", "llm-base-url": model.url, "llm-api-key": KEY}
        runner.step(github.add_run("schedule"), LINKING | asking | {"llm-fixes": "true"})
    assert model.bodies() and ("+await_login()" in str(model.bodies())) == merged
