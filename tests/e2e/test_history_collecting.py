"""Earlier runs' artifacts: which are read, as what, and at what cost."""

import json
import random

import pytest
from fake_github.routing import Refusal
from histories import TEST, junit
from travels import STEADY, WHOLE, downloads, history_file, project, report, said, unzip

__all__ = ["project"]


def variants(step):
    return next(test for test in step.report["tests"] if test["id"] == TEST)["variants"]


def test_a_first_run_says_what_it_needs(project):
    step = project.push()
    assert said(step, "There is no history yet") and said(step, "*junit*")
    assert not step.messages("warning")
    assert not project.push().messages("notice")


def test_steps_alone_carry_the_history(project, github):
    pull = github.add_pull()
    project.push("P")
    project.change(pull, "F")
    project.push("F")
    assert project.pattern(project.change(pull, "P")) == "PFFP"
    assert len(project.wholes()) == 2


@pytest.mark.threads
def test_plain_reports_need_no_upload_service(project, github):
    github.upload_service = False
    project.past("PFPF")
    run = project.start()
    github.add_artifact(run, "junit", report("P"))
    step = project.job(run, report("P"))
    assert project.pattern(step) == "PFPFP" and step.report["runs"] == 5
    assert said(step, "uploads the output 'history-file'")

    github.add_artifact(run, WHOLE, {"any-name": history_file(step).read_bytes()})
    later = project.push("F")
    assert project.pattern(later) == "PFPFPF" and len(downloads(later)) == 1


def test_a_partial_rerun_leaves_two_attempts_under_one_name(project, github):
    run = project.start()
    for outcome in "FFP":
        if github.artifacts:
            github.rerun(run)
        github.add_artifact(run, "junit", report(outcome))
    step = project.push()
    assert project.pattern(step) == "FFPP" and step.outputs["flaky-count"] == "1"
    assert not said(step, "gap")


@pytest.mark.parametrize("branch", ["", "flaky-history"])
def test_rerunning_all_jobs_is_a_gap_without_a_branch(project, github, branch):
    inputs = {"history-branch": branch}
    project.push("P", inputs)
    run = project.start("pull_request", pull=github.add_pull())
    project.job(run, report("F"), inputs)
    github.rerun(run, all_jobs=True)
    step = project.job(run, report("P"), inputs)
    assert project.pattern(step) == ("PFP" if branch else "PP")
    assert said(step, "Re-run all jobs") == (not branch)


def test_nothing_from_a_fork_is_kept(project, github):
    project.past("PP")
    pull = github.add_pull("main", fork=True)
    (forks,) = project.past("F", event="pull_request", pull=pull)
    project.past("F", fork=True)
    project.past("F", event="workflow_run", relays=forks.run)
    project.past("F", event="issue_comment")
    project.past(
        "F", event="pull_request_target", pull=pull, branch="main", head_repository=github.home
    )
    uploads = len(github.artifacts)
    steps = [
        project.change(pull, "F"),
        project.job(project.start("workflow_run", relays=forks.run)),
        project.job(project.start("pull_request_target", pull=pull), report("F")),
    ]
    for step in steps:
        assert step.report["failures"][0]["id"] == TEST and project.pattern(step) == "PP"
    assert len(github.artifacts) == uploads
    assert project.pattern(project.push()) == "PPP"


def test_an_expired_artifact_is_skipped_and_a_lapsed_link_renewed(project, github):
    expired, gone, _, _ = project.past("FFPF")
    expired.expires_at = github.now
    github.fail(lambda _: Refusal(410, "Gone").reply, match=f"{gone.id}/zip")
    github.fail(lambda _: github.advance(minutes=2), match=r"^GET /artifacts/")
    step = project.push()
    assert project.pattern(step) == "PFP" and not step.messages("warning")


def test_a_bad_artifact_is_named_once(project, github):
    project.past("PF")
    github.add_artifact(project.start(), "junit-cut", {"junit.xml": "<testsuite><testcase name="})
    github.add_artifact(project.start(), "junit-zip", b"PK\x03\x04 cut off")
    github.add_artifact(project.start(), "test-report-html", {"index.html": "<html></html>"})
    step = project.push()
    assert said(step, "junit-cut", "warning") and said(step, "junit-zip", "warning")
    assert project.pattern(step) == "PFP" and step.report["runs"] == 3
    later = project.push()
    assert len(downloads(later)) == 1 and not later.messages("warning")


@pytest.mark.parametrize("order", ["shuffled", "oldest first"])
def test_lists_may_come_in_any_order(project, github, order):
    github.max_page_size = 10

    def disorder():
        items = list(github.artifacts.items())
        random.Random(1).shuffle(items)
        github.artifacts = dict(items if order == "shuffled" else sorted(items, reverse=True))

    project.past("PPF" * 10)
    disorder()
    assert project.pattern(project.push()) == "PPF" * 10 + "P"
    project.past("F" * 5)
    disorder()
    assert project.push().report["runs"] == 37


@pytest.mark.threads
def test_a_run_with_over_a_hundred_shards_is_read_whole(project, github):
    run = project.start()
    for shard in range(105):
        files = {"junit.xml": junit({f"suite::test_{shard}": "F" if shard == 0 else "P"})}
        github.add_artifact(run, f"junit-windows-{shard}", files)
    step = project.job(run)
    assert (step.report["runs"], step.report["executions"]) == (1, 105)
    assert [failure["id"] for failure in step.report["failures"]] == ["suite::test_0"]
    assert len(downloads(step)) == 105


def test_shards_that_were_not_run_again_still_count(project, github):
    run = project.start("pull_request", pull=github.add_pull())
    github.add_artifact(run, "junit-1", {"junit.xml": junit({"a::one": "F"})})
    github.add_artifact(run, "junit-2", {"junit.xml": junit({"a::two": "F"})})
    github.rerun(run)
    github.add_artifact(run, "junit-2", {"junit.xml": junit({"a::two": "P"})})
    assert [failure["id"] for failure in project.job(run).report["failures"]] == ["a::one"]


@pytest.mark.parametrize("names", [("junit", "junit"), ("junit-attempt-1", "junit-attempt-2")])
@pytest.mark.parametrize(
    "first", ["<testsuite><testcase na", junit({"setup::crashed": "F"})], ids=["cut", "crashed"]
)
def test_a_job_that_is_run_again_leaves_its_wreck_behind(project, github, names, first):
    run = project.start()
    github.add_artifact(run, names[0], {"junit.xml": first})
    gate = {"fail-on": "new-failures", "test-outcome": "success"}
    project.job(run, inputs=gate, status=3)
    github.rerun(run)
    github.add_artifact(run, names[1], report())
    assert project.job(run, inputs=gate).report["failures"] == []


@pytest.mark.threads
@pytest.mark.parametrize("limit", ["budget", "low quota", "spent quota"])
def test_a_cold_start_stops_in_time_and_later_steps_finish(project, github, limit):
    project.past("F" * 20 + "P" * 20)
    inputs = {"request-budget": 15} if limit == "budget" else {}
    if limit == "low quota":
        github.quota = 30
    if limit == "spent quota":
        github.fail(lambda _: setattr(github, "quota", 0), at=8, match="/zip")
    first = project.push("P", inputs)
    assert said(first, "partial") and set(project.pattern(first)) == {"P"}
    assert 1 < first.report["runs"] <= 15
    assert limit != "low quota" or github.quota >= 13
    github.quota = 1000
    assert said(project.change(github.add_pull()), "partial")

    last = project.push()
    assert last.report["runs"] == 43 and not said(last, "partial")
    assert len(downloads(last)) == 43 - first.report["runs"]


def test_a_warm_step_makes_few_requests_and_reads_what_matters(project, github):
    pull, other = github.add_pull(), github.add_pull("other")
    project.past("P" * 20)
    for run in [github.add_run() for _ in range(400)]:
        github.add_artifact(run, "coverage", b"")
    project.push()
    run = project.start("pull_request", pull=pull)
    project.job(run, report("F"))
    project.past("F")
    project.past("F", event="pull_request", pull=pull)
    project.past("P" * 30, event="pull_request", pull=other)
    github.rerun(run)
    step = project.job(run, report("F"))
    assert len(step.api_requests) <= 25 and project.pattern(step).count("F") == 4

    project.past("P" * 110, event="pull_request", pull=other)
    github.rerun(run)
    step = project.job(run, report("P"))
    assert len(step.api_requests) <= 12 and not said(step, "gap")
    assert [one["run"]["attempt"] for one in project.executions(step)][-2:] == [2, 3]


def test_a_default_branch_step_pays_a_request_for_each_run(project, github):
    pull = github.add_pull()
    project.push()
    idle = len(project.push().api_requests)
    for _ in range(6):
        run = project.start("pull_request", pull=pull)
        project.job(run, report())
        github.add_artifact(run, "junit", report())
    step = project.push()
    assert step.report["runs"] == 9 and len(step.api_requests) == idle + 6


@pytest.mark.parametrize(
    "name, matrix, variant",
    [
        ("junit-linux-2", {"os": "linux", "shard": 1}, "linux"),
        (
            "test-results-py3.12-Linux",
            {"os": "ubuntu-latest", "python": "3.12"},
            "ubuntu-latest-3.12",
        ),
        ("junit-django5-pg", {"db": "pg", "django": 5}, "pg-5"),
        ("junit-alpine-18", {"os": "alpine", "node": 18}, "alpine-18"),
        ("junit-unit", None, "unit"),
    ],
)
def test_backfilled_runs_line_up_with_the_leg(project, github, name, matrix, variant):
    project.past("PFP", name)
    run = project.start()
    github.add_artifact(run, name, report("F"))
    step = project.job(run, report("F"), {"rule": "flips"}, matrix=matrix)
    assert variants(step) == [variant] and step.report["runs"] == 4
    assert not step.messages("warning")
    assert project.pattern(project.push("P", matrix=matrix)) == "PFPFP"


@pytest.mark.parametrize("matrix", [None, {"os": "freebsd"}])
def test_a_leg_that_matches_nothing_stays_apart(project, matrix):
    project.past("PFPF", "junit-windows")
    step = project.push("P", {"rule": "flips"}, matrix=matrix)
    assert variants(step) == ["windows"] and said(step, "stay apart", "warning")


def test_a_leg_is_not_taken_for_its_sibling(project, github):
    for outcome in "PF":
        run = project.start()
        github.add_artifact(run, "junit-3.12", report())
        github.add_artifact(run, "junit-pypy3.12", report(outcome))
        github.add_artifact(run, "junit-3.11", report())
    assert project.push(matrix={"python": "3.12"}).report["runs"] == 7


def test_a_history_made_by_merge_spares_the_cold_start(project, github, detector, tmp_path):
    github.max_page_size = 25
    for artifact in project.past("PF" * 40):
        folder = tmp_path / "runs" / str(artifact.id)
        folder.mkdir(parents=True)
        (folder / "junit.xml").write_bytes(unzip(artifact))
        known = {"id": str(artifact.run.id), "started_at": artifact.created_at.isoformat()}
        (folder / "run.json").write_text(json.dumps(known))
    detector("merge", "runs", "-o", "made")
    github.add_artifact(project.start(), WHOLE, {"made": (tmp_path / "made").read_bytes()})
    step = project.push()
    assert project.pattern(step) == "PF" * 40 + "P" and len(downloads(step)) <= 2
    assert len(step.api_requests) <= 12 and not step.messages("notice")


def test_a_test_may_move_between_shards(project):
    for number, outcome in enumerate("PFPF"):
        run = project.start()
        for shard in (0, 1):
            tests = {TEST: outcome} if shard == number % 2 else STEADY
            files = {"junit.xml": junit(tests)}
            step = project.job(run, files, matrix={"shard": shard}, job=f"shard{shard}")
    step = project.job(project.start("schedule"), inputs={"quarantine": "never"})
    assert project.pattern(step) == "PFPF"
    assert (step.report["runs"], step.report["executions"]) == (4, 16)


def test_workflows_share_a_history_but_are_not_compared(project, github):
    for workflow, outcome in [("unit", "P"), ("nightly", "F")] * 3:
        run = project.start(workflow=f".github/workflows/{workflow}.yml")
        step = project.job(run, report(outcome), {"rule": "flips"})
    assert step.report["runs"] == 6 and step.outputs["flaky-count"] == "0"


def test_a_runs_own_upload_speaks_for_that_run_alone(project, github, detector, tmp_path):
    pull = github.add_pull()
    first = project.push("P")
    pushed = next(iter(github.runs.values()))
    run = project.start("pull_request", pull=pull)
    claims = [
        {"id": str(run.id), "branch": "main", "commit": pushed.sha, "started_at": "2020-01-01"},
        {"id": str(pushed.id), "branch": "main"},
        {"id": "77", "branch": "main"},
    ]
    for number, claim in enumerate(claims):
        folder = tmp_path / "claims" / str(number)
        folder.mkdir(parents=True)
        (folder / "junit.xml").write_text(report("F")["junit.xml"])
        (folder / "run.json").write_text(json.dumps({"started_at": "2020-01-02"} | claim))
    detector("merge", "claims", "-o", "forged")
    own = next(one for one in github.artifacts.values() if one.name != WHOLE)
    github.add_artifact(run, own.name, (tmp_path / "forged").read_bytes())

    step = project.push("P")
    assert project.pattern(step) == "PFP"
    stored = project.executions(step)[1]["run"]
    assert (stored["id"], stored["pull_request"]) == (str(run.id), pull.number)
    assert first.outputs["flaky-count"] == step.outputs["flaky-count"] == "0"


def test_the_runs_endpoints_may_be_missing(project, github):
    project.past("PFP")
    github.fail(404, match=r"/actions/runs", times=99)
    assert project.pattern(project.push("F")) == "PFPF"


def test_a_missing_permission_is_named_and_fails_the_gate(project, github):
    inputs = {"fail-on": "new-failures", "test-outcome": "failure"}
    permissions = {"contents": "read"}
    step = project.push("F", inputs, permissions=permissions, status=3)
    assert said(step, "actions: read", "warning") and not project.wholes()


def test_a_dry_run_uploads_nothing(project, github):
    project.past("PF")
    step = project.push("P", {"dry-run": "true", "history-branch": "flaky-history"})
    assert project.pattern(step) == "PFP"
    assert not any(request.is_write for request in step.requests)
