"""One step of the Action: its inputs, its events, and what it tells the runner."""

import json
import os

import pytest
from shop import BUG, FLAKE, NO_WAITING, READ_ONLY, SOURCE_PATH, blames, junit


def test_a_pull_request_step_tells_new_failures_from_flakes(shop, github):
    shop.add_past()
    step = shop.step(shop.pull_run(github.add_pull()), FLAKE | BUG)

    assert blames(step) == {"test_login": "flaky", "test_total": "new"}
    assert (step.outputs["flaky-count"], step.outputs["new-failure-count"]) == ("1", "1")
    assert step.outputs["pull-request-url"] == ""
    for text in (step.summary, shop.comment):
        assert text.index("test_total") < text.index("test_login")
    [error] = [found for found in step.annotations if found.level == "error"]
    assert (error.properties["file"], error.properties["line"]) == (SOURCE_PATH, "5")


def test_each_failure_links_to_its_run(shop, github):
    shop.add_past()
    last_failure = list(github.runs)[7]
    shop.step(shop.pull_run(github.add_pull()), FLAKE)
    assert github.url(f"actions/runs/{last_failure}") in shop.comment


def test_a_failing_step_makes_about_twenty_requests(shop, github):
    shop.add_past()
    shop.step(github.add_run("push"))
    for number in range(8):
        shop.step(github.add_run("push", branch=f"other-{number}"))
    pull = github.add_pull()
    first = shop.step(shop.pull_run(pull), FLAKE | BUG)
    github.push({"app.py": "mended\n"}, pull.branch)
    second = shop.step(shop.pull_run(pull), FLAKE)
    assert "test_total" not in shop.comment
    assert max(len(first.api_requests), len(second.api_requests)) <= 21


def test_a_first_run_says_what_it_needs(shop, github):
    step = shop.step(shop.pull_run(github.add_pull()))
    assert step.messages("warning") == []
    assert "earlier run" in step.summary.lower()
    assert github.comments == []


def test_a_report_on_disk_and_in_an_artifact_counts_once(shop, github):
    run = github.add_run("push")
    github.add_artifact(run, "junit", {"junit.xml": junit(BUG)})
    report = shop.step(run, BUG).report
    assert (report["runs"], report["executions"], len(report["failures"])) == (1, 20, 1)


@pytest.mark.parametrize("event", ["push", "merge_group", "pull_request_target"])
def test_other_events_are_triaged(shop, github, event):
    shop.add_past()
    run = github.add_run(event, pull=None if event == "push" else github.add_pull())
    step = shop.step(run, FLAKE | BUG)
    assert blames(step) == {"test_login": "flaky", "test_total": "new"}
    assert step.report["warnings"] == []
    assert len(github.comments) == (event == "pull_request_target")
    assert github.git.head("flaky-quarantine") is None


@pytest.mark.parametrize(
    ("event", "branch", "setting", "kept"),
    [
        ("schedule", "main", "auto", True),
        ("workflow_dispatch", "main", "auto", True),
        ("workflow_dispatch", "feature", "auto", False),
        ("schedule", "main", "never", False),
        ("push", "main", "always", True),
    ],
)
def test_which_runs_keep_the_quarantine(shop, github, runner, event, branch, setting, kept):
    shop.add_past()
    step = runner.step(github.add_run(event, branch=branch), {"quarantine": setting})
    assert step.outputs["pull-request-url"] == (github.url("pull/1") if kept else "")
    assert len(github.pulls) == kept


def test_a_tag_named_like_the_default_branch_is_not_trusted(shop, github, runner):
    shop.add_past()
    runner.step(github.add_run("workflow_dispatch"), env={"GITHUB_REF": "refs/tags/main"})
    assert github.pulls == {}
    assert "flaky-detector-history" not in [artifact.name for artifact in github.artifacts.values()]


@pytest.mark.threads
def test_a_refused_quarantine_fails_only_a_step_with_no_reports(shop, github, runner):
    shop.add_past()
    step = runner.step(github.add_run("schedule"), permissions=READ_ONLY, status=1)
    assert "`contents: write`" in step.messages("error")[0]
    assert step.outputs["flaky-count"] == "1"

    step = shop.step(github.add_run("schedule"), permissions=READ_ONLY)
    assert any("`contents: write`" in warning for warning in step.messages("warning"))


def test_a_repository_that_forbids_pull_requests_is_told_the_setting(shop, github, runner):
    shop.add_past()
    github.actions_may_open_pulls = False
    [error] = runner.step(github.add_run("schedule"), status=1).messages("error")
    assert "Allow GitHub Actions to create" in error
    assert github.url("") in error and "flaky-quarantine" in error


@pytest.mark.parametrize(
    ("lacking", "line"),
    [
        ("actions", "`actions: read`"),
        ("contents", "`contents: read`"),
        ("pull-requests", "`pull-requests: write`"),
    ],
)
def test_a_missing_permission_is_named(shop, github, lacking, line):
    granted = READ_ONLY | {"pull-requests": "write", lacking: "none"}
    step = shop.step(shop.pull_run(github.add_pull()), BUG, permissions=granted)
    assert any(line in warning for warning in step.messages("warning"))
    assert blames(step) == {"test_total": "new"}


def test_a_forks_pull_request_gets_a_summary_and_the_recipe(shop, github):
    shop.add_past()
    before = set(github.artifacts)
    step = shop.step(shop.pull_run(github.add_pull("main", fork=True)), FLAKE | BUG)
    assert blames(step) == {"test_login": "flaky", "test_total": "new"}
    assert step.report["runs"] == 10
    assert "test_total" in step.summary
    assert any("workflow_run" in notice for notice in step.messages("notice"))
    assert (github.comments, set(github.artifacts)) == ([], before)


def test_a_relayed_fork_is_commented_on_and_enters_nothing(shop, github, runner):
    shop.add_past()
    github.add_pull("patch")
    pull = github.add_pull("patch", {"app.py": "theirs\n"}, fork=True)
    theirs = shop.pull_run(pull)
    github.add_artifact(theirs, "junit", {"junit.xml": junit(BUG)})
    relay = github.add_run("workflow_run", relays=theirs)
    step = runner.step(relay, {"quarantine": "always"})
    assert [comment.number for comment in github.comments] == [pull.number]
    assert "test_total" in shop.comment
    assert step.report["runs"] == 10
    assert github.git.head("flaky-quarantine") is None


def test_a_relayed_run_that_the_payload_only_names_is_looked_up(shop, github, runner, tmp_path):
    theirs = shop.pull_run(github.add_pull(fork=True))
    github.add_artifact(theirs, "junit", {"junit.xml": junit(BUG)})
    payload = tmp_path / "event.json"
    payload.write_text(json.dumps({"workflow_run": {"id": theirs.id}}))
    relay = github.add_run("workflow_run", relays=theirs)
    assert runner.step(relay, env={"GITHUB_EVENT_PATH": payload}).report["runs"] == 0
    assert "test_total" in shop.comment


def test_a_run_started_by_a_comment_on_a_pull_request_is_not_stored(shop, github, tmp_path):
    payload = tmp_path / "event.json"
    payload.write_text(json.dumps({"issue": {"number": 1, "pull_request": {}}}))
    step = shop.step(github.add_run("issue_comment"), BUG, env={"GITHUB_EVENT_PATH": payload})
    assert (blames(step), step.report["runs"], github.artifacts) == ({"test_total": "new"}, 0, {})


def test_a_relayed_run_of_an_outdated_commit_posts_nothing(shop, github, runner):
    pull = github.add_pull(fork=True)
    theirs = shop.pull_run(pull)
    github.add_artifact(theirs, "junit", {"junit.xml": junit(BUG)})
    pull.head_sha = github.git.commit({"app.py": "newer\n"}, pull.head_sha, "Newer")
    step = runner.step(github.add_run("workflow_run", relays=theirs))
    assert "test_total" in step.summary
    assert github.comments == []


@pytest.mark.parametrize("event", ["pull_request", "schedule"])
def test_a_dry_run_writes_nothing(shop, github, event):
    shop.add_past()
    run = github.add_run(event, pull=github.add_pull() if event == "pull_request" else None)
    step = shop.step(run, BUG, {"dry-run": "true", "history-branch": "history"})
    assert [str(request) for request in step.requests if request.is_write] == []
    assert step.messages("warning") == []
    assert ("does not post" if event == "pull_request" else "+@pytest.mark.flaky") in step.log


def test_empty_and_unset_inputs_mean_their_defaults(shop, github, detector):
    shop.add_past()
    run = shop.pull_run(github.add_pull())
    listed = json.loads(detector("action", "--list-inputs").stdout)
    names = [f"INPUT_{item['name'].upper()}" for item in listed if item["name"] != "token"]
    shop.step(run, FLAKE)
    usual = shop.step(run, FLAKE)
    for value in ("", None):
        step = shop.step(run, FLAKE, env=dict.fromkeys(names, value))
        assert (step.report, step.outputs, step.writes) == (usual.report, usual.outputs, [])


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"fail-on": "new-failures"}, "test-outcome"),
        ({"comment": "sometimes"}, "auto, always, never"),
        ({"min-flips": "few"}, "The input 'min-flips'"),
        ({"dry-run": "perhaps"}, "true, false"),
        ({"output-dir": "../beside"}, "out of the workspace"),
    ],
)
def test_a_wrong_input_is_refused_before_any_request(runner, github, inputs, words):
    step = runner.step(github.add_run("push"), inputs, status=2)
    assert words in step.messages("error")[0]
    assert step.requests == []


def test_outside_a_workflow_it_points_to_scan(detector):
    assert "use 'scan'" in detector("action", status=2).stderr


def test_report_globs_may_be_the_hosts_paths(runner, github):
    runner.write({"a/one.xml": junit(BUG), "b/two.xml": junit(FLAKE, []), "junit.xml": "broken"})
    globs = f"{runner.workspace}/a/*.xml\r\n/home/runner/work/shop/shop/b/*.xml\n"
    host = {"RUNNER_WORKSPACE": "/home/runner/work/shop"}
    step = runner.step(github.add_run("push"), NO_WAITING | {"reports": globs}, env=host)
    assert set(blames(step)) == {"test_total", "test_login"}


def test_files_take_the_workspaces_owner_and_follow_no_link(shop, github, runner, tmp_path):
    owner = 1234 if os.geteuid() == 0 else os.geteuid()
    os.chown(runner.workspace, owner, -1)
    step = shop.step(github.add_run("push"))
    paths = [step.outputs[name] for name in ("report", "history-file", "html-report", "badge")]
    assert not any(map(os.path.isabs, paths))
    files = [runner.workspace / path for path in paths]
    assert {path.stat().st_uid for path in [*files, files[0].parent]} == {owner}

    outside = tmp_path / "outside"
    outside.write_text("kept")
    files[0].unlink()
    files[0].symlink_to(outside)
    assert shop.step(github.add_run("push")).report["runs"] == 2
    assert outside.read_text() == "kept"


def test_the_html_report_is_uploaded_and_linked(shop, github):
    shop.add_past()
    run = github.add_run("push")
    step = shop.step(run)
    [page] = [a for a in github.artifacts.values() if a.name.startswith("flaky-detector-report")]
    assert github.url(f"actions/runs/{run.id}/artifacts/{page.id}") in step.summary


def test_names_and_messages_stay_text_and_secrets_stay_out(shop, github):
    secret = "ghp_" + "a1B2" * 9
    failures = {
        "test_x[\n::add-mask::a ##[group]b --> <img src=x> @octo/team]": "\n::stop-commands::c",
        "test_y": f"cannot clone https://bob:hunter2@example.com with {secret}",
    }
    step = shop.step(shop.pull_run(github.add_pull()), failures)
    assert {found.level for found in step.annotations} <= {"error", "warning", "notice"}
    assert step.outputs["new-failure-count"] == "2"
    for text in (step.log, step.summary, shop.comment, json.dumps(step.report)):
        assert "test_y" in text
        assert secret not in text and "hunter2" not in text
        assert not any(token in text for token in github.tokens)


def test_the_steps_own_token_is_never_posted(shop, github):
    token = "of-no-known-shape"
    github.tokens[token] = github.tokens[github.token]
    failure = {"test_total": f"refused: {token}"}
    shop.step(shop.pull_run(github.add_pull()), failure, {"token": token})
    assert "refused: ***" in shop.comment
