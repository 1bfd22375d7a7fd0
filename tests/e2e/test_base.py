"""Which results count as the base's."""

import math

from histories import TEST, junit
from team import BUG, green, red, team
from travels import STEADY, project

__all__ = ["project", "team"]

SOURCE = "def test_total():\n    assert total(cart)['price'] == 3\n"


def test_a_reverted_feature_that_lands_again_still_broken_is_red(team):
    team.push(*[None] * 8)
    team.commit(files={"tests/test_cart.py": SOURCE})
    team.push(BUG, BUG)
    team.commit(files={"tests/test_cart.py": None})
    team.push(None)  # The revert. Main is green.
    files = {"tests/test_cart.py": SOURCE}
    red(team.change(BUG, team.pull(files), files=files))


def test_a_change_that_unskips_a_test_that_still_fails_is_red(team):
    skipped = "import pytest\n\n\n@pytest.mark.skip\n" + SOURCE
    team.push(*"PPPPPP", BUG, BUG)
    team.commit(files={"tests/test_cart.py": skipped})
    team.push("S", "S")
    files = {"tests/test_cart.py": SOURCE}
    red(team.change(BUG, team.pull(files), files=files))


def test_a_fix_that_the_merge_queue_tested_is_the_base(team, project, github):
    team.push(*"PPPPPP", BUG, BUG)
    queued = project.start("merge_group", pull=team.pull())
    green(team.step(queued, "P"))
    github.move_branch("main", queued.sha)  # The push's own run is cancelled, or still running.
    red(team.change(BUG))


def test_a_queue_entry_that_undoes_the_fix_ahead_of_it_is_red(team, project, github):
    team.push(*"PPPPPP", BUG, BUG)
    queued = project.start("merge_group", pull=team.pull())
    green(team.step(queued, "P"))
    github.move_branch("main", queued.sha)
    red(team.step(project.start("merge_group", pull=team.pull()), BUG))


def test_a_force_pushed_away_commit_is_no_base_of_a_stacked_change(team, github):
    team.push(*"PPPPPPP")
    lower = github.add_pull("lower", {"lower.py": "bug\n"})
    red(team.change(BUG, lower))
    amended = github.git.commit({"lower.py": "fixed\n"}, github.git.head("main"), "Amended")
    github.move_branch("lower", amended)  # Its run has not ended yet.
    red(team.change(BUG, team.pull(base="lower")))


def test_a_main_that_was_reset_to_a_good_commit(team, github):
    team.push(*"PPPPPPP")
    good = github.git.head("main")
    team.push(BUG, BUG)
    github.move_branch("main", good)
    red(team.change(BUG))


def test_a_listed_upload_that_is_gone_excuses_nothing(team, project, github):
    team.push(*"PPPPPP", BUG, BUG)
    run = project.start(sha=team.commit())
    team.step(run, None, job="docs")
    before = set(github.artifacts)
    team.step(run, "P")
    for one in set(github.artifacts) - before:
        github.fail(404, times=math.inf, match=f"{one}/zip")
    red(team.change(BUG))


def test_a_test_that_the_base_leaves_out_by_its_settings_is_not_the_bases(team):
    team.push(*"PPPPPP", BUG, BUG, None)
    red(team.change(BUG))


def test_an_entry_that_fails_in_the_queue_excuses_none_behind_it(team, project, github):
    team.push(*"PPPPPP")
    ahead = project.start("merge_group", pull=team.pull())
    red(team.step(ahead, BUG))
    github.move_branch("main", ahead.sha)
    red(team.step(project.start("merge_group", pull=team.pull()), BUG))


def test_the_queues_fix_is_read_where_other_changes_are_not(team, project, github):
    team.push(*"PPP", BUG, BUG)
    queued = project.start("merge_group", pull=team.pull())
    team.step(queued, "P", matrix={"shard": 2})
    github.move_branch("main", queued.sha)
    red(team.change(BUG, matrix={"shard": 1}))


def test_the_files_gate_holds_when_the_base_branch_is_gone(team, project, github):
    team.commit(files={".github/flaky-detector.toml": 'fail-on = "new-failures"\n'})
    team.push(*"PPPPPPP")
    lower = github.add_pull("lower", {"lower.py": "x\n"})
    run = team.run_of(team.pull(base="lower"))
    github.merge_pull(lower)
    github.move_branch("lower", None)
    # The fake cannot list the files of a pull request whose base is gone.
    github.fail(502, times=math.inf, match=r"/pulls/\d+/files")
    github.add_artifact(run, "junit", {"junit.xml": junit({TEST: BUG, **STEADY})})
    step = project.job(run, {}, {"test-outcome": "failure"}, status=None)
    assert step.status == 3, step.log
