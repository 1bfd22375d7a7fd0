"""A failure is judged with the base's latest results and the change's own, or is not excused."""

import math

import pytest
from histories import TEST, junit
from travels import project, report, said

__all__ = ["project"]

GATE = {"fail-on": "new-failures", "test-outcome": "failure"}


def crowd(github, count):
    """Other workflows' artifacts, which push ours off the list's first page."""
    github.advance(minutes=5)
    for _ in range(count):
        github.add_artifact(github.add_run(), "coverage", b"")


def broken_then_mended(project):
    """The stored history has the test failing on main. Returns the upload where it passes."""
    for outcome in "PPPPPPFFF":
        project.push(outcome)
    before = set(project.github.artifacts)
    project.push("P")
    mended = [project.github.artifacts[one] for one in set(project.github.artifacts) - before]
    return next(one for one in mended if one is not project.wholes()[-1])


def lose_newest_whole(project):
    del project.github.artifacts[project.wholes()[-1].id]


def test_a_failure_of_the_base_is_excused(project, github):
    for outcome in "PPPPPPFFF":
        project.push(outcome)
    crowd(github, 250)
    step = project.change(github.add_pull(), "F", GATE, status=None)
    assert step.status == 0 and not said(step, "Can't tell", "warning")


def test_a_mended_bug_that_returns_is_new_behind_other_artifacts(project, github):
    broken_then_mended(project)
    lose_newest_whole(project)
    crowd(github, 250)
    step = project.change(github.add_pull(), "F", GATE, status=None)
    assert project.pattern(step).endswith("FFFPF")
    assert (step.status, step.outputs["new-failure-count"]) == (3, "1")


@pytest.mark.parametrize("missing", ["the newest history", "the base's last run"])
def test_nothing_is_excused_while_a_needed_artifact_answers_502(project, github, missing):
    artifact = broken_then_mended(project)
    if missing == "the newest history":
        artifact = project.wholes()[-1]
    else:
        lose_newest_whole(project)
    github.fail(502, times=math.inf, match=f"{artifact.id}/zip")
    pull = github.add_pull()
    step = project.change(pull, "F", GATE, status=None)
    assert step.status == 3 and step.report["failures"][0]["ground"] == "unread-history"
    assert any("Can't tell" in one and "Re-run" in one for one in step.messages("warning"))
    assert project.change(pull, "P", GATE | {"test-outcome": "success"}).status == 0


def test_nothing_is_excused_where_the_budget_ends_before_the_list(project, github):
    broken_then_mended(project)
    lose_newest_whole(project)
    crowd(github, 900)
    step = project.change(github.add_pull(), "F", GATE | {"request-budget": 8}, status=None)
    assert step.status == 3
    assert any("'request-budget'" in one for one in step.messages("warning"))


def test_every_shard_of_the_changes_earlier_runs_is_read(project, github):
    def shard(run, number, outcome):
        tests = {TEST: outcome} if number == 1 else {f"other{number}::test_it": "P"}
        inputs = {"matrix": f'{{"shard": {number}}}'}
        return project.job(run, {"junit.xml": junit(tests)}, inputs)

    project.push()
    pull = github.add_pull()
    for _ in range(3):
        run = project.start("pull_request", pull=pull)
        for number in range(1, 7):
            shard(run, number, "F")
    assert project.pattern(shard(project.start("pull_request", pull=pull), 1, "F")) == "PFFFF"


def test_a_stacked_change_has_its_own_bases_results(project, github):
    for _ in range(6):
        project.push()
    lower, other = github.add_pull("lower"), github.add_pull("other")
    for _ in range(3):
        project.change(lower, "F")
    for _ in range(8):
        project.change(other)
    step = project.change(github.add_pull("upper", base="lower"), "F", GATE, status=None)
    assert project.pattern(step).count("F") == 4
    assert not said(step, "partial") and step.outputs["new-failure-count"] == "0"


class Commits:
    """Runs that test real commits, of which the change's are merges."""

    def __init__(self, project):
        self.project, self.github = project, project.github

    def commit(self):
        return self.github.push({"app.py": f"{self.github.next_id()}\n"})

    def push(self, outcomes):
        for outcome in outcomes:
            run = self.project.start(sha=self.commit())
            self.project.job(run, report(outcome))
        return run

    def change(self):
        pull = self.github.add_pull(f"topic-{self.github.next_id()}")
        merge = self.github.git.merge(self.github.git.head("main"), pull.head_sha, "Merge")
        return self.project.start("pull_request", pull=pull, sha=merge)

    def blame(self, run):
        return self.project.job(run, report("F")).report["failures"][0]["blame"]


@pytest.fixture
def commits(project):
    return Commits(project)


def test_a_rerun_of_an_old_run_is_not_the_base(commits, project, github):
    broken = commits.push("PPFF")
    commits.push("P")
    github.rerun(broken)
    project.job(broken, report("F"))
    assert commits.blame(commits.change()) == "new"


def test_a_change_that_is_rerun_after_the_base_was_mended_has_its_old_base(commits, github):
    commits.push("PPFF")
    run = commits.change()
    assert commits.blame(run) == "base"
    commits.push("P")
    github.rerun(run)
    assert commits.blame(run) == "base"


def test_an_untested_base_is_its_nearest_tested_ancestor(commits, github):
    commits.push("PP")
    github.push({"README.md": "Not tested.\n"})
    untested = github.git.head("main")
    pull = github.add_pull()
    commits.push("FF")
    merge = github.git.merge(untested, pull.head_sha, "Merge")
    assert commits.blame(commits.project.start("pull_request", pull=pull, sha=merge)) == "new"
    commits.commit()
    assert commits.blame(commits.change()) == "base"


def test_nothing_is_excused_while_the_tested_commit_is_unknown(commits, github):
    commits.push("PPFF")
    github.fail(502, times=math.inf, match=r"/commits\?")
    assert commits.blame(commits.change()) == "new"
