"""One comment for a pull request, whoever else comments and however many jobs write."""

import hashlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import BINARY
from fake_github import BOT, Runner, User, local
from shop import BUG, FLAKE, NAMES, junit


@pytest.fixture
def pull(github):
    return github.add_pull()


def leg(shop, run, name, failing=True, inputs=None):
    """A matrix leg in a workspace of its own, in which a test named after it fails."""
    runner = Runner(shop.github, shop.runner.workspace.parent / name, local(BINARY))
    runner.write({"junit.xml": junit({f"test_on_{name}": f"OSError: {name}"} if failing else {})})
    return runner.step(run, {"max-wait": 0} if inputs is None else inputs, matrix={"os": name})


def test_it_is_posted_once_and_kept_current(shop, github, pull):
    shop.step(shop.pull_run(pull), BUG)
    assert "test_total" in shop.comment
    assert shop.step(shop.pull_run(pull), BUG).writes == []

    sha = github.push({"app.py": "mended\n"}, pull.branch)
    step = shop.step(shop.pull_run(pull))
    assert [request.method for request in step.writes] == ["PATCH"]
    assert "test_total" not in shop.comment
    assert sha[:7] in shop.comment


@pytest.mark.parametrize(
    ("when", "failures", "comments"), [("auto", {}, 0), ("always", {}, 1), ("never", BUG, 0)]
)
def test_when_it_is_posted(shop, github, pull, when, failures, comments):
    shop.step(shop.pull_run(pull), failures, {"comment": when})
    assert len(github.comments) == comments


def test_ours_is_the_133rd_and_copies_of_it_are_untouched(shop, github, pull):
    shop.step(shop.pull_run(pull), BUG)
    ours = github.comments.pop()
    github.add_comment(pull.number, ours.body)
    github.add_comment(pull.number, ours.body, None)
    github.add_comment(pull.number, ours.body, User("echo[bot]"))
    github.add_comment(pull.number, "> " + ours.body, BOT)
    for number in range(128):
        github.add_comment(pull.number, f"Remark {number}")
    theirs = [comment.body for comment in github.comments]
    ours = github.add_comment(pull.number, ours.body, BOT)

    shop.step(shop.pull_run(pull), FLAKE)
    assert [comment.body for comment in github.comments[:-1]] == theirs
    assert "test_login" in ours.body


@pytest.mark.parametrize("login", [BOT.login, "release-helper[bot]", "maintainer"])
def test_any_kind_of_token_finds_its_own_comment(shop, github, pull, login):
    pasted = "<!-- flaky-detector -->\nMine!"
    github.add_comment(pull.number, pasted)
    github.add_comment(pull.number, pasted, User("echo[bot]"))
    token = {"token": github.add_token(user=User(login))}
    shop.step(shop.pull_run(pull), BUG, token)
    shop.step(shop.pull_run(pull), FLAKE, token)
    *theirs, ours = github.comments
    assert [comment.body for comment in theirs] == [pasted, pasted]
    assert "test_login" in ours.body


def test_a_comment_that_somebody_edited_is_mended(shop, github, pull):
    run = shop.pull_run(pull)
    shop.step(run, BUG)
    [comment] = github.comments
    whole = comment.body
    for edited in (whole[:60] + whole[70:], whole[:40], whole + "\nA note"):
        comment.body = edited
        shop.step(run, BUG)
        assert comment.body == whole


def test_an_older_commit_never_replaces_a_newer_one(shop, github, pull):
    old_head = pull.head_sha
    slow = shop.pull_run(pull)
    github.push({"app.py": "newer\n"}, pull.branch)
    shop.step(shop.pull_run(pull), FLAKE)
    github.rerun(slow)
    started_late = github.add_run("pull_request", pull=pull, head_sha=old_head)
    assert shop.step(slow, BUG).writes == shop.step(started_late, BUG).writes == []
    github.fail(404, match=f"GET .*/pulls/{pull.number}$")
    assert shop.step(slow, BUG).writes == []

    github.move_branch(pull.branch, old_head)
    shop.step(shop.pull_run(pull), BUG)
    assert "test_total" in shop.comment and "test_login" not in shop.comment


def test_an_earlier_run_never_replaces_a_later_one(shop, pull):
    earlier, later = shop.pull_run(pull), shop.pull_run(pull)
    shop.step(later, FLAKE)
    assert shop.step(earlier, BUG).writes == []


def test_it_covers_legs_shards_jobs_and_workflows(shop, github, pull):
    run = shop.pull_run(pull)
    other = github.add_run("pull_request", pull=pull, workflow=".github/workflows/docs.yml")
    steps = [
        (run, {"matrix": {"os": "linux", "shard": 1}}),
        (run, {"matrix": {"os": "linux", "shard": 2}}),
        (run, {"matrix": {"folder": "api"}, "inputs": {"variant": "linux"}}),
        (run, {"matrix": {"folder": "web"}, "inputs": {"variant": "linux"}}),
        (run, {"job": "unit"}),
        (run, {"job": "integration"}),
        (other, {"job": "unit"}),
    ]
    for letter, (of_run, options) in zip("abcdefg", steps, strict=True):
        shop.step(of_run, {f"test_{letter}_only": f"OSError: {letter}"}, **options)
    assert all(f"test_{letter}_only" in shop.comment for letter in "abcdefg")
    assert "7 failures" in shop.comment


def test_a_leg_that_turns_green_leaves_the_others(shop, github, pull):
    run = shop.pull_run(pull)
    leg(shop, run, "linux")
    leg(shop, run, "arm")
    github.rerun(run)
    leg(shop, run, "arm", failing=False)
    assert "test_on_linux" in shop.comment and "test_on_arm" not in shop.comment

    github.push({"app.py": "mended\n"}, pull.branch)
    run = shop.pull_run(pull)
    leg(shop, run, "arm", failing=False)
    assert "test_on_linux" not in shop.comment
    assert "no result yet" in shop.comment and "linux" in shop.comment
    leg(shop, run, "linux", failing=False)
    assert "no result yet" not in shop.comment


def test_a_job_that_reads_the_artifacts_counts_nothing_twice(shop, github, runner, pull):
    run = shop.pull_run(pull)
    leg(shop, run, "linux")
    runner.step(run, {"max-wait": 0}, job="collect")
    assert "2 jobs" in shop.comment
    assert "1 failure " in shop.comment.splitlines()[0]


def test_legs_that_post_at_once_leave_one_comment(shop, github, pull):
    run = shop.pull_run(pull)
    github.fail(lambda _: leg(shop, run, "arm") and None, match="POST .*/comments")
    leg(shop, run, "linux")
    assert "test_on_linux" in shop.comment and "test_on_arm" in shop.comment


def test_a_leg_that_was_overwritten_repairs_the_comment(shop, github, pull):
    run = shop.pull_run(pull)
    leg(shop, run, "first")
    [comment] = github.comments
    before = comment.body
    leg(shop, run, "arm")
    rival, comment.body = comment.body, before
    github.fail(lambda _: setattr(comment, "body", rival), match="PATCH", after=True)
    leg(shop, run, "linux")
    assert all(f"test_on_{name}" in shop.comment for name in ("first", "arm", "linux"))


def test_a_late_write_from_the_commit_before_is_undone(shop, github, pull):
    shop.step(shop.pull_run(pull), BUG)
    [comment] = github.comments
    older = comment.body
    github.push({"app.py": "newer\n"}, pull.branch)
    github.fail(lambda _: setattr(comment, "body", older), match="PATCH", after=True)
    shop.step(shop.pull_run(pull), FLAKE)
    assert "test_login" in shop.comment and "test_total" not in shop.comment


def test_a_write_that_is_sent_again_keeps_what_came_meanwhile(shop, github, pull):
    run = shop.pull_run(pull)
    leg(shop, run, "first")
    github.fail(lambda _: leg(shop, run, "arm") and None, match="PATCH")
    github.fail(429, match="PATCH")
    leg(shop, run, "linux")
    assert all(f"test_on_{name}" in shop.comment for name in ("first", "arm", "linux"))


def test_twelve_legs_at_once_end_in_one_comment(shop, github, pull):
    github.latency = 0.02
    run, names = shop.pull_run(pull), "abcdefghijkl"
    with ThreadPoolExecutor(len(names)) as pool:
        steps = list(pool.map(lambda name: leg(shop, run, name, inputs={}), names))
    assert [warning for step in steps for warning in step.messages("warning")] == []
    assert all(f"test_on_{name}" in shop.comment for name in names)


@pytest.mark.once
def test_three_thousand_flaky_tests_are_cut_to_fit(shop, github, pull):
    words = [hashlib.sha256(bytes(number)).hexdigest() for number in range(3000)]
    letters = str.maketrans("0123456789", "ghijklmnop")
    cases = "".join(
        f'<testcase classname="suite" name="test_{word}"><%s message="{word.translate(letters)}"/>'
        "</testcase>"
        for word in words
    )
    retried, failed = (
        f"<testsuite>{cases.replace('%s', tag)}</testsuite>" for tag in ("flakyFailure", "failure")
    )
    github.add_artifact(github.add_run("push"), "junit", {"junit.xml": retried})
    run = shop.pull_run(pull)
    step = shop.step(run, report=failed)
    assert step.outputs["flaky-count"] == "3000"
    assert len(github.comments[0].body.encode()) <= 65_000
    assert len(step.summary.encode()) < 1 << 20
    assert "3,000 failures are known flakes" in shop.comment
    assert github.url(f"actions/runs/{run.id}") in shop.comment

    shop.step(run, BUG, job="other")
    assert len(github.comments[0].body.encode()) <= 65_000
    assert "no room here" in shop.comment


def test_a_flake_that_the_change_adds_leads_the_comment_of_a_green_rerun(shop, github):
    shop.add_past()
    run = shop.pull_run(github.add_pull())
    shop.step(run, {"test_added": "Error: too slow"})
    github.rerun(run)
    shop.step(run, report=junit(names=[*NAMES, "test_added"]))
    assert shop.comment.startswith("### 🟡 All 21 tests passed, but this change adds a flaky test")
    assert "Error: too slow" in shop.comment and "flaky-detector reproduce" in shop.comment
    assert "test_login" not in shop.comment and "<details>" not in shop.comment


def test_the_rerun_of_an_outage_calls_no_test_flaky(shop, github, pull):
    shop.add_past("P" * 12)
    run = shop.pull_run(pull)
    shop.step(run, dict.fromkeys(NAMES, "ConnectionError: the database is down"))
    github.rerun(run)
    shop.step(run)
    assert shop.comment.startswith("### ✅ All 20 tests passed\n")
