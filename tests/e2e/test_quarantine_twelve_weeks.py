"""Twelve weekly jobs of the Action, on a simulated clock."""

from itertools import groupby

import pytest
from fake_github.routes.issues import Tracker
from quarantine_shop import (
    BRANCH,
    ERRORS,
    FILES,
    LIST,
    SOURCE,
    HostedShop,
    full_id,
    marked_in,
    report,
    without_entry,
    without_marker,
)


class ActionShop(HostedShop):
    """Its CI leaves artifacts, and the Action keeps its quarantine."""

    def __init__(self, runner, folder):
        super().__init__(None, folder, runner.github)
        self.runner = runner
        self.listed = []

    def add_run(self, text, metadata=None):
        self.github.add_artifact(self.github.add_run("push"), "junit", {"junit.xml": text})

    def job(self, **inputs):
        self.advance(minutes=1)
        self.step = self.runner.step(self.github.add_run("schedule"), {"issues": "true"} | inputs)
        return self.step

    def week(self, **flaky):
        """A week of CI and then the job; returns the title of the open pull request."""
        self.ci(21, hours=8, **flaky)
        self.job()
        self.listed.append(set(self.entries))
        url = self.pull and self.github.url(f"pull/{self.pull.number}")
        assert self.step.outputs["pull-request-url"] == (url or "")
        return self.pull and self.pull.title

    def issue(self, name):
        issues = self.github.state(Tracker).issues.values()
        (found,) = (issue for issue in issues if full_id(name) in issue.title)
        return found

    def gate(self, name, error):
        """The exit status for a pull request on which this test fails."""
        self.runner.write(
            {"junit.xml": report(self.outcomes(FILES[SOURCE], {}, {}) | {name: error})}
        )
        run = self.github.add_run(
            "pull_request",
            pull=self.github.add_pull(f"change-{self.now:%j}-{self.github.next_id()}"),
        )
        inputs = {"fail-on": "unquarantined", "test-outcome": "failure"}
        status = self.runner.step(run, inputs, status=None).status
        (self.runner.workspace / "junit.xml").unlink()
        return status


@pytest.mark.once
def test_twelve_weeks(runner, github, tmp_path):
    shop = ActionShop(runner, tmp_path)
    always = {"login": 4}

    # 1: flagged and proposed. Until the merge, the gate excuses nothing.
    assert shop.week(cart=3, **always) == "Quarantine 2 flaky tests"
    assert f"{github.url('actions/runs')}/" in shop.pull.body
    assert [w for w in shop.job().writes if "/artifacts/" not in w.path] == []
    assert shop.gate("cart", ERRORS["cart"]) == 3
    shop.merge()
    assert shop.gate("cart", ERRORS["cart"]) == 0
    assert shop.gate("cart", "TypeError: not the known error") == 3

    # 2: both are muted. Somebody fixes one.
    assert shop.week(cart=3, **always) is None
    shop.edit(SOURCE, "assert cart\n", "assert cart > 0\n")

    # 3: it is tried without its marker. A maintainer turns down a newcomer.
    title = shop.week(search=5, **always)
    assert title == "Quarantine 1 flaky test, try 1 quarantined test without retries"
    shop.write(
        {
            LIST: without_entry(shop.read(LIST, BRANCH), "search"),
            SOURCE: without_marker(shop.read(SOURCE, BRANCH), "search"),
        },
        BRANCH,
    )
    always["search"] = 5

    # 4: the pull request lingers, and these clean runs still have the marker on.
    assert shop.week(**always) == "Try 1 quarantined test without retries"
    shop.merge(squash=True)
    assert marked_in(shop.read(SOURCE)) == {"login"}

    # 5: released on real outcomes.
    assert shop.week(**always) == "Release 1 test from quarantine"
    assert "21 clean runs in a row" in shop.pull.body
    assert shop.issue("cart").state == "open"
    shop.merge()

    # 6: the test that nobody fixed has had its marker for 30 days.
    assert shop.week(**always) == "Try 1 quarantined test without retries"
    assert shop.issue("cart").state == "closed"
    shop.merge()
    assert shop.read(SOURCE) == FILES[SOURCE].replace("assert cart\n", "assert cart > 0\n")

    # 7 and 8: it still flakes, so its marker goes back.
    assert shop.week(**always) == "Retry 1 flaky test again"
    shop.merge()
    assert shop.week(**always) is None

    # 9: the rejection has lapsed.
    assert shop.week(**always) == "Quarantine 1 flaky test"
    shop.merge()

    # 10 to 12: a relapse, and then peace.
    assert shop.week(cart=3, **always) == "Quarantine 1 flaky test"
    assert "back after a release" in shop.pull.body and shop.issue("cart").state == "open"
    shop.merge()
    assert shop.week(cart=3, **always) is None
    assert shop.week(cart=3, **always) is None

    def stays(name):
        return [inside for inside, _ in groupby(name in listed for listed in shop.listed)]

    assert stays("cart") == [False, True, False, True]
    assert stays("login") == stays("search") == [False, True]
    assert marked_in(shop.read(SOURCE)) == {"cart", "login", "search"}
    assert len(github.state(Tracker).issues) == 3


def test_a_dry_run_shows_the_proposal_and_writes_nothing(runner, tmp_path):
    shop = ActionShop(runner, tmp_path)
    shop.ci(cart=3)
    step = shop.job(**{"dry-run": "true"})
    assert step.writes == [] and "+@pytest.mark.flaky(reruns=2)" in step.log


def test_a_history_that_cannot_be_read_closes_nothing(runner, github, tmp_path):
    shop = ActionShop(runner, tmp_path)
    shop.ci(cart=3)
    shop.job()
    head = shop.head
    shop.ci(20, hours=24)
    github.fail(403, match="/zip", times=999)
    shop.runner.step(github.add_run("schedule"), {"issues": "true"}, status=None)
    assert shop.pull and shop.head == head and shop.issue("cart").state == "open"
