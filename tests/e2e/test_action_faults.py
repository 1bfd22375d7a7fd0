"""Trouble at each request of a step: never a red build, a second comment or a lost run."""

import copy
import math

import pytest
from shop import BUG, FLAKE, blames


def each_request(shop, fault, after, updating):
    """Yields a run and its step, for the fault at each of the step's requests in turn."""
    github = shop.github
    shop.add_past()
    shop.step(github.add_run("push"))
    pull = github.add_pull()
    if updating:
        shop.step(shop.pull_run(pull), {"test_item_1": "KeyError: earlier"})
        github.push({"app.py": "next\n"}, pull.branch)
    artifacts, comments = dict(github.artifacts), copy.deepcopy(github.comments)
    for position in range(1, 50):
        github.artifacts, github.comments = dict(artifacts), copy.deepcopy(comments)
        run = shop.pull_run(pull)
        injected = github.fail(fault, at=position, after=after)
        step = shop.step(run, FLAKE | BUG, {"upload-report": "false"}, status=None)
        github.heal()
        if not injected.struck:
            assert position > 8
            return
        yield run, step
    pytest.fail("the step never stops making requests")


def assert_whole(shop, step):
    assert step.status == 0, step.log
    assert blames(step) == {"test_login": "flaky", "test_total": "new"}, step.log
    assert "test_total" in shop.comment and "test_item_1" not in shop.comment


@pytest.mark.parametrize(
    ("fault", "after", "updating"),
    [
        (502, False, False),
        (502, True, False),
        (429, False, False),
        ("cut", True, False),
        ("cut", False, True),
        ("truncate", True, True),
    ],
)
@pytest.mark.once
def test_one_fault_at_any_request_is_made_good(shop, fault, after, updating):
    for _, step in each_request(shop, fault, after, updating):
        assert_whole(shop, step)
        assert not any(request.method == "DELETE" for request in step.requests)
        assert step.report["warnings"] == []


@pytest.mark.once
def test_a_stall_at_any_request_is_made_good(shop):
    for _, step in each_request(shop, "stall", True, False):
        assert_whole(shop, step)
        assert [request.method for request in step.writes] == ["POST"]


def test_killed_at_any_request_the_next_step_is_whole(shop):
    for run, killed in each_request(shop, "kill", True, False):
        assert killed.status == -9
        shop.github.rerun(run)
        assert_whole(shop, shop.step(run, FLAKE | BUG))


@pytest.mark.parametrize("fault", [502, "cut"])
@pytest.mark.threads
def test_a_lost_reply_never_brings_a_second_pull_request(shop, github, runner, fault):
    shop.add_past()
    lost = github.fail(fault, match="POST /repos", after=True)
    for path in ("git/commits", "git/refs", "pulls$"):
        github.fail(fault, match=f"POST .*/{path}", after=True)
    step = runner.step(github.add_run("schedule"), {"max-wait": 0})
    assert lost.struck
    assert (len(github.pulls), step.outputs["pull-request-url"]) == (1, github.url("pull/1"))


def test_a_post_is_not_repeated_while_nobody_can_tell_whether_it_landed(shop, github):
    github.fail("cut", match="POST .*/comments", after=True)
    github.fail(500, match="GET .*/comments", at=2, times=math.inf)
    step = shop.step(shop.pull_run(github.add_pull()), BUG)
    assert len(github.comments) == 1
    assert any("comment" in warning for warning in step.messages("warning"))


@pytest.mark.parametrize("fault", [503, 429, "cut"])
def test_an_outage_is_a_warning_unless_the_quarantine_was_the_job(shop, github, runner, fault):
    github.fail(fault, times=math.inf)
    runner.step(github.add_run("schedule"), {"max-wait": 0}, status=1)
    step = shop.step(shop.pull_run(github.add_pull()), BUG)
    assert step.messages("warning")
    assert "test_total" in step.summary
    assert len(step.requests) < 30


def test_a_spent_quota_stops_the_requests(shop, github):
    github.quota = 0
    step = shop.step(shop.pull_run(github.add_pull()), BUG, {"max-wait": 120})
    assert len(step.api_requests) == 1
    assert any("until 2026-03-20T13:01:00Z" in warning for warning in step.messages("warning"))
