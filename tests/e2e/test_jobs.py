"""Several jobs of one workflow, with no settings to tell them apart."""

import pytest
from histories import junit
from travels import project

__all__ = ["project"]

FLAKY = "tests.test_unit::test_0"
BUG = "KeyError: 'price'"


def suite(name, size, **outcomes):
    tests = {f"tests.test_{name}::test_{number}": "P" for number in range(size)}
    return tests | {f"tests.test_{name}::{test}": outcome for test, outcome in outcomes.items()}


def job(project, run, tests, passes=None, **options):
    failed = any(outcome not in "PR" for outcome in tests.values())
    inputs = {"fail-on": "new-failures", "test-outcome": "failure" if failed else "success"}
    status = None if passes is None else 0 if passes else 3
    return project.job(run, {"junit.xml": junit(tests)}, inputs, status=status, **options)


JOBS = {
    "two jobs": ({"job": "unit"}, {"job": "integration"}),
    "two calls": ({"called_by": "unit"}, {"called_by": "integration"}),
}


@pytest.fixture(params=JOBS.values(), ids=JOBS)
def jobs(request):
    return request.param


def test_each_job_is_held_to_its_own_tests(project, github, jobs):
    unit, integration = jobs
    for outcome in "RPRP":
        run = project.start()
        job(project, run, suite("integration", 30), **integration)
        job(project, run, suite("unit", 10, test_0=outcome), **unit)

    def change(size, passes, options=unit):
        run = project.start("pull_request", pull=github.add_pull(f"topic-{len(github.runs)}"))
        return job(project, run, suite("unit", size, test_0="F"), passes, **options)

    assert "6 of the 10 usual tests" in change(4, passes=False).log
    change(10, passes=True)
    change(10, passes=True, options={"job": "renamed"})


def test_a_failure_of_one_job_excuses_nothing_in_another_with_the_same_tests(project, github, jobs):
    broken, sound = jobs
    for outcome in ["P", BUG, BUG, BUG]:
        run = project.start()
        job(project, run, suite("unit", 10), **sound)
        job(project, run, suite("unit", 10, test_3=outcome), **broken)
    run = project.start("pull_request", pull=github.add_pull())
    job(project, run, suite("unit", 10, test_3=BUG), passes=False, **sound)
    job(project, run, suite("unit", 10, test_3=BUG), passes=True, **broken)


def test_a_call_that_stops_early_is_not_taken_for_a_smaller_one(project, github):
    for outcome in "RPRP":
        run = project.start()
        job(project, run, suite("unit", 10), called_by="quick")
        job(project, run, suite("unit", 10, test_0=outcome) | suite("slow", 10), called_by="full")
    run = project.start("pull_request", pull=github.add_pull())
    step = job(project, run, suite("unit", 10, test_0="F"), passes=False, called_by="full")
    assert "10 of the 20 usual tests" in step.log


@pytest.mark.parametrize("names_known", [True, False])
def test_the_comment_keeps_each_call_of_a_reusable_workflow(project, github, names_known):
    def comment():
        (only,) = github.comments
        return only.body

    if not names_known:
        github.fail(404, match="/actions/jobs/", times=99)
    pull = github.add_pull()
    run = project.start("pull_request", pull=pull)
    job(project, run, suite("unit", 20, test_3=BUG), called_by="old-python")
    job(project, run, suite("unit", 20), called_by="new-python")
    assert "1 failure" in comment() and "2 jobs" in comment()
    assert ("old-python / test" in comment()) == names_known

    github.rerun(run)
    job(project, run, suite("unit", 20), called_by="old-python")
    assert "All 40 tests passed" in comment()


def test_a_rerun_of_one_call_leaves_anothers_failure(project, github):
    run = project.start("pull_request", pull=github.add_pull())
    job(project, run, suite("unit", 20, test_3=BUG), called_by="first")
    job(project, run, suite("unit", 20, test_4="F"), called_by="second")
    github.rerun(run)
    job(project, run, suite("unit", 20), called_by="second")
    assert "1 failure" in github.comments[0].body and "test_3" in github.comments[0].body
    assert "2 jobs" in github.comments[0].body


def test_two_shards_may_become_four(project, github):
    def shards(run, count, outcome, passes=None):
        tests = list(suite("unit", 40, test_0=outcome).items())
        for shard in range(count):
            part = dict(tests[shard::count])
            job(project, run, part, passes if shard == 0 else None, matrix={"shard": shard})

    for outcome in "RPR":
        shards(project.start(), 2, outcome)
    shards(project.start("pull_request", pull=github.add_pull()), 4, "F", passes=False)
    pull = github.add_pull("more-shards", {".github/workflows/ci.yml": "shard: [0, 1, 2, 3]\n"})
    shards(project.start("pull_request", pull=pull), 4, "F", passes=True)
    shards(project.start(), 4, "P")
    shards(project.start("pull_request", pull=github.add_pull("later")), 4, "F", passes=True)


def test_a_shard_that_stops_at_a_flake_is_held_to_its_latest_size(project, github):
    def shards(run, count, outcome="P"):
        tests = list(suite("unit", 80, test_48=outcome).items())
        for shard in reversed(range(count)):
            part = tests[shard::count]
            stops = outcome == "F" and shard == 0
            step = job(project, run, dict(part[:25] if stops else part), matrix={"shard": shard})
        return step

    for count, outcome in zip((4, 4, 4, 2, 2), "RPRPP", strict=True):
        shards(project.start(), count, outcome)
    step = shards(project.start("pull_request", pull=github.add_pull()), 2, "F")
    assert step.status == 3 and "15 of the 40 usual tests" in step.log
