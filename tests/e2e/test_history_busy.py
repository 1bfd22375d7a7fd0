"""What a step costs in a busy repository, and that it still has all that it needs."""

import pytest
from busy_repository import BusyRepository
from conftest import BINARY
from fake_github import FakeGitHub
from travels import WHOLE, project, report, said

__all__ = ["project"]


@pytest.mark.once
def test_a_busy_day_is_judged_as_the_whole_history_would(tmp_path):
    with FakeGitHub(secure=False) as github:
        repository = BusyRepository(github, BINARY, tmp_path, systems=2, shards=2, seed=1)
        figures = repository.live(events=10, hours_between=2, others_between=120)
        assert repository.stored_executions() == figures.executions
    assert figures.wrong == [] and figures.cannot_tell == 0
    assert figures.blames.keys() >= {"new", "flaky", "base"} and figures.faults > 50
    assert max(figures.requests["green"]) <= 6


def legs(project, run, count, outcome="P"):
    return [project.job(run, report(outcome), matrix={"os": f"os{leg}"}) for leg in range(count)]


def test_one_leg_folds_even_where_all_end_at_once(project, github):
    legs(project, project.start(), 3)
    legs(project, project.start("pull_request", pull=github.add_pull()), 3)
    run, others = project.start(), []

    def let_the_others_run(_):
        others.extend(project.job(run, report(), matrix={"os": f"os{leg}"}) for leg in (1, 2))

    # By its second download it has taken its turn, and has uploaded no history yet.
    github.fail(let_the_others_run, at=2, match="/zip")
    project.job(run, report(), matrix={"os": "os0"})
    assert [step.report["runs"] for step in others] == [2, 2]
    assert len(project.wholes()) == 2 and project.push().report["runs"] == 10


def test_one_leg_of_a_nightly_matrix_keeps_the_quarantine(project):
    first, second = legs(project, project.start("schedule"), 2)
    assert "quarantine" in first.report and "quarantine" not in second.report
    assert "Another leg" in second.log


@pytest.mark.parametrize("outcome", "PF")
def test_a_leg_pays_for_neither_other_artifacts_nor_other_legs(project, github, outcome):
    def cost(count, others):
        legs(project, project.start(), count)
        pull = github.add_pull(f"topic-{count}")
        legs(project, project.start("pull_request", pull=pull), count)
        release = project.start(workflow=".github/workflows/release.yml")
        for number in range(others):
            github.add_artifact(release, f"wheel-{number}", b"")
        run = project.start("pull_request", pull=pull)
        step = project.job(run, report(outcome), {"comment": "never"}, matrix={"os": "os1"})
        return len(step.api_requests)

    assert cost(2, 0) == cost(6, 1500)


def test_a_flake_that_fails_in_every_leg_is_not_excused_for_long(project, github):
    for outcome in "RRPPPPPPPPPP":
        legs(project, project.start(), 1, outcome)
    run = project.start("pull_request", pull=github.add_pull())
    for leg in range(1, 6):
        project.job(run, report("F"), matrix={"os": f"os{leg}"})
    (failure,) = legs(project, run, 1, "F")[0].report["failures"]
    assert failure["ground"] == "beyond-known-rate"


def test_a_flake_that_another_change_has_just_proved_is_known(project, github):
    for _ in range(2):
        legs(project, project.start(), 2)
    for number in range(2):
        run = project.start("pull_request", pull=github.add_pull(f"other-{number}"))
        legs(project, run, 1, "F")
        github.rerun(run)
        legs(project, run, 1, "P")
    for number in range(10):
        legs(project, project.start("pull_request", pull=github.add_pull(f"calm-{number}")), 1)
    (step,) = legs(project, project.start("pull_request", pull=github.add_pull()), 1, "F")
    assert [failure["blame"] for failure in step.report["failures"]] == ["flaky"]


def test_an_upload_whose_first_reply_was_lost_is_not_taken_for_anothers(project, github):
    github.names_are_reserved = True
    github.fail("cut", match="CreateArtifact", after=True)
    assert not project.change(github.add_pull(), "F").messages("warning")
    github.fail("cut", at=2, match="CreateArtifact", after=True)
    assert said(project.push(), "The history was not uploaded", "warning")
    assert project.pattern(project.push()) == "FPP"
    assert [copy.name for copy in project.wholes()] == [WHOLE]
