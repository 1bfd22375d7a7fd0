"""Two jobs run the same tests, and one of them does not always report."""

import pytest
from team import BUG, green, red, team
from travels import project

__all__ = ["project", "team"]


def both(team, run, sqlite, postgres):
    for job, outcome in (("sqlite", sqlite), ("postgres", postgres)):
        if outcome:
            step = team.step(run, outcome, job=job)
    return step


def test_another_jobs_pass_on_the_same_commit_makes_no_flake(team, project, github):
    """postgres runs nightly and on changes; sqlite on every push."""
    for _ in range(6):
        both(team, project.start(sha=team.commit()), "P", "P")
    sha = team.commit()
    both(team, project.start(sha=sha), "P", None)
    both(team, project.start("schedule", sha=sha), None, BUG)
    both(team, project.start(sha=team.commit()), "P", "P")  # Mended.
    red(both(team, team.run_of(team.pull()), "P", BUG))


def test_a_rerun_of_another_job_makes_no_flake(team, project, github):
    for _ in range(6):
        both(team, project.start(sha=team.commit()), "P", "P")
    pull = team.pull()
    run = team.run_of(pull)
    red(both(team, run, None, BUG))  # sqlite's runner died, so that job is run again.
    github.rerun(run)
    both(team, run, "P", None)
    both(team, project.start(sha=team.commit()), "P", "P")
    red(both(team, team.run_of(team.pull()), "P", BUG))


def test_a_broken_job_that_the_base_skipped_is_still_the_bases(team, project, github):
    for postgres in [*"PPPPPP", BUG, BUG, BUG, None]:
        both(team, project.start(sha=team.commit()), "P", postgres)
    green(both(team, team.run_of(team.pull()), "P", BUG))


def test_a_jobs_bug_is_not_called_flaky_while_main_is_broken(team, project):
    for postgres in [*"PPPPPP", BUG, None, BUG, None, None, BUG]:
        step = both(team, project.start(sha=team.commit()), "P", postgres)
    assert (step.status, [one["status"] for one in step.report["tests"]]) == (3, ["broken"])


@pytest.mark.parametrize("later", [2, pytest.param(26, marks=pytest.mark.once)])
def test_a_cancelled_job_between_two_failures_makes_no_flake(team, project, later):
    """Only a job's latest 25 runs keep their lists of tests."""
    for postgres in [*"PPPP", BUG, None, BUG, *"P" * later]:
        both(team, project.start(sha=team.commit()), "P", postgres)
    red(both(team, team.run_of(team.pull()), "P", BUG))


def test_a_renamed_job_keeps_its_flakes_and_ends_its_breakage(team):
    team.push(*"RPRPP", BUG, BUG, BUG, job="test")
    team.push("P", job="unit")
    green(team.change("F", job="unit"))
    red(team.change(BUG, job="unit"))
