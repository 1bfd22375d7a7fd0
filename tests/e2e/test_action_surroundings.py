"""Where a runner keeps reports, what it shows of a step, and servers that tell less than GitHub."""

from fake_github.routing import Refusal, Reply
from histories import TEST, junit
from travels import project, report, said

__all__ = ["project"]


def test_reports_in_the_runners_temporary_folder_are_read(project, tmp_path):
    temporary = tmp_path / "mounted"
    (temporary / "old").mkdir(parents=True)
    (temporary / "first.xml").write_text(junit({TEST: "F"}))
    (temporary / "second.xml").write_text(junit({"b::test_b": "F"}))
    (temporary / "old/third.xml").write_text(junit({"c::test_c": "F"}))
    # The runner has translated the first line only.
    lines = [f"{temporary}/first.xml", "/host/work/_temp/**/[st]*.xml", "!/host/work/_temp/old"]
    env = {"RUNNER_TEMP": temporary, "RUNNER_WORKSPACE": "/host/work/shop"}
    step = project.job(project.start(), {}, {"reports": "\n".join(lines)}, env=env)
    assert step.outputs["new-failure-count"] == "2" and not step.messages("warning")


def test_a_report_in_vitests_own_folder_is_found(project):
    output = """{"numTotalTests": 1, "testResults": [{"name": "a.test.ts", "assertionResults": [
        {"ancestorTitles": [], "title": "adds", "fullName": "adds", "status": "failed",
         "failureMessages": ["Error: no"]}]}]}"""
    step = project.job(project.start(), {".vitest/json/output.json": output})
    assert step.outputs["new-failure-count"] == "1"


def test_the_log_and_the_annotations_share_ten_of_a_level(project):
    tests = {f"t::test_{number}": "F" for number in range(12)} | {"t::test_ok": "P"}
    broken = {f"junit-{number}.xml": "<testsuite" for number in range(12)}
    files = {"junit.xml": junit(tests)} | broken
    gate = {"fail-on": "unquarantined", "test-outcome": "failure"}
    step = project.job(project.start(), files, gate, status=3)
    errors = step.messages("error")
    assert len(errors) <= 10 and any("The gate failed" in one for one in errors)
    assert len(step.messages("warning")) == 5 and "\nwarning: " in step.log


def test_runs_that_the_server_does_not_vouch_for_are_explained(project, github):
    project.past("PF")
    (run, *_) = github.runs
    listed = {"id": 1, "name": "junit", "size_in_bytes": 9, "workflow_run": {"id": run}}
    artifacts = {"total_count": 1, "artifacts": [listed]}
    github.fail(lambda _: Reply(200, artifacts), match=r"^GET \S*/actions/artifacts\?")
    github.fail(lambda _: Refusal(404, "Not Found").reply, times=9, match=f"/actions/runs/{run}$")
    github.fail(lambda _: Reply(200, {"workflow_runs": [{"id": run}]}), match=r"/actions/runs\?")
    step = project.job(project.start(), report())
    assert said(step, "does not tell whether") and not said(step, "no history yet")
