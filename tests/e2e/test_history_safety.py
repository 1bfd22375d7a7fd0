"""Nothing is lost: not to races, crashes, faults, forgeries, damage or time."""

import json
import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from conftest import BINARY, needs
from fake_github import FakeGitHub
from travels import WHOLE, Project, downloads, history_file, project, report, said, unzip

__all__ = ["project"]

BRANCH = "flaky-history"
ON_BRANCH = {"history-branch": BRANCH}
VERSION_BYTE = 8


def newer(history):
    return history[:VERSION_BYTE] + b"\x02" + history[VERSION_BYTE + 1 :]


def at_once(project, runs, inputs=None):
    with ThreadPoolExecutor(len(runs)) as pool:
        return list(pool.map(lambda run: project.job(run, report(), inputs), runs))


def commits(github):
    return int(github.git("rev-list", "--count", BRANCH))


@pytest.mark.parametrize("upload_service", [True, False])
def test_twenty_concurrent_writers_lose_no_run(project, github, upload_service):
    github.upload_service = upload_service
    runs = [project.start() for _ in range(20)]
    steps = at_once(project, runs)
    if not upload_service:
        for run, step in zip(runs, steps, strict=True):
            github.add_artifact(run, WHOLE, {"history": history_file(step).read_bytes()})
    assert project.push().report["runs"] == 21
    if upload_service:
        # The race decides how many rival copies are left to look at, but no run is read again.
        read = {int(request.path.split("/")[-2]) for request in downloads(project.push())}
        assert {github.artifacts[one].name for one in read} == {WHOLE}


@pytest.mark.once
def test_twenty_concurrent_writers_lose_no_run_on_the_branch(project, github):
    github.upload_service, github.quota = False, None
    steps = at_once(project, [project.start() for _ in range(20)], ON_BRANCH)
    assert not any(step.messages("warning") for step in steps)
    assert project.push("P", ON_BRANCH).report["runs"] == 21
    assert not any(one.json["force"] for one in github.requests if one.method == "PATCH")


def test_a_leg_that_finishes_late_is_folded_in_later(project, github):
    run = project.start()
    project.job(run, report(), matrix={"os": "linux"})
    project.push()
    project.job(run, report(), matrix={"os": "arm"}, job="arm")
    assert len(project.wholes()) == 2
    assert project.push().report["runs"] == 4


@pytest.mark.once
@pytest.mark.parametrize(
    "fault, after", [("kill", False), (500, True), (429, False), ("cut", True)]
)
def test_trouble_at_any_request_loses_nothing(project, github, fault, after):
    """Each round's step meets the fault one request later, until a step gets through untouched."""
    project.push()
    for position in range(1, 40):
        project.past("P")
        run = project.start()
        github.add_artifact(run, "junit", report())
        trouble = github.fail(fault, at=position, after=after)
        step = project.job(run, report(), status=None if fault == "kill" else 0)
        github.heal()
        if not trouble.struck:
            break
        if fault == "kill":
            step = project.push()
        assert step.report["runs"] == len(github.runs), position
        assert not step.messages("warning"), position
    assert position > 12
    assert project.push().report["runs"] == len(github.runs)


@pytest.mark.once
def test_a_kill_at_any_request_leaves_the_branch_whole(project, github):
    github.upload_service = False
    finished = [project.push("P", ON_BRANCH)]
    while len(finished) == 1:
        github.fail("kill", at=len(github.runs), after=True)
        step = project.push("P", ON_BRANCH, status=None)
        github.heal()
        finished += [step] * (step.status == 0)
    assert project.push("P", ON_BRANCH).report["runs"] == commits(github) >= 3


def test_an_outage_does_not_put_a_poor_history_in_front_of_a_good_one(project, github):
    project.past("PFP", days=1)
    project.push()
    github.advance(days=2)
    github.fail(500, match=f"{project.wholes()[0].id}/zip", times=99)
    step = project.push()
    assert said(step, WHOLE, "warning") and len(project.wholes()) == 1
    github.heal()
    assert project.pattern(project.push()) == "PFPPPP"


@pytest.mark.parametrize(
    "origin",
    [
        {"fork": True},
        {"branch": "topic"},
        {"event": "pull_request", "branch": "main"},
        {"event": "pull_request_target", "branch": "main"},
        {"event": "workflow_run"},
    ],
    ids=str,
)
def test_a_forged_history_is_ignored(project, github, tmp_path, detector, origin):
    with FakeGitHub(secure=False) as elsewhere:
        for _ in range(99):
            elsewhere.next_id()
        forger = Project(elsewhere, tmp_path / "forger", detector)
        forger.past("PFPFPF")
        forged = history_file(forger.push()).read_bytes()
    project.push()
    github.add_artifact(project.start(**origin), WHOLE, {"history.fdh": forged})
    assert project.pattern(project.change(github.add_pull())) == "PP"
    assert project.pattern(project.push()) == "PPP"


@pytest.mark.parametrize("damage", ["cut zip", "cut file", "other file"])
def test_a_damaged_history_is_named_and_the_one_before_used(project, github, damage):
    project.past("PF", days=1)
    project.push("P")
    project.push("F")
    github.advance(days=2)
    good = project.wholes()[-1]
    bad = {
        "cut zip": good.content[:-30],
        "cut file": {"history.fdh": unzip(good)[:-9]},
        "other file": {"history.fdh": "{}"},
    }
    good.content = github.artifacts.pop(github.add_artifact(good.run, "x", bad[damage]).id).content
    step = project.push("P")
    assert said(step, f"{WHOLE} of run {good.run.id}", "warning") and said(
        step, "damaged", "warning"
    )
    assert project.pattern(step) == "PFPFP"
    assert not project.push().messages("warning")


def test_a_newer_history_is_never_superseded(project, github):
    project.push("P", ON_BRANCH)
    future = newer(unzip(project.wholes()[0]))
    github.add_artifact(project.start(), WHOLE, {"history.fdh": future})
    tip = github.push({"history.fdh": future}, BRANCH)
    step = project.push("F", ON_BRANCH)
    assert said(step, "Upgrade flaky-detector", "warning") and project.pattern(step) == "PF"
    assert len(project.wholes()) == 2 and github.git.head(BRANCH) == tip


def test_a_quiet_month_loses_nothing_and_superseded_copies_go(project, github):
    pull = github.add_pull()
    for _ in range(12):
        project.push()
        github.advance(hours=10)
    project.change(pull)
    github.advance(days=40)
    assert len([copy for copy in project.wholes() if copy.expires_at > github.now]) == 1
    assert project.pattern(project.change(pull)) == "P" * 14
    assert project.pattern(project.push()) == "P" * 15


def test_reports_with_a_short_life_outlast_a_quiet_month(project, github):
    project.push()
    project.past("FF", days=1)
    project.push()
    github.advance(days=35)
    assert project.pattern(project.push()) == "PFFPP"


def test_a_short_retention_period_is_respected_and_named(project, github):
    step = project.push(env={"GITHUB_RETENTION_DAYS": 7})
    assert said(step, "keeps artifacts for 7 days")
    assert {one.expires_at - github.now for one in github.artifacts.values()} == {timedelta(days=7)}


def test_old_runs_are_pruned_and_not_read_again(project, github):
    project.past("FF", days=400)
    project.push()
    for _ in range(3):
        github.advance(days=35)
        step = project.push()
    assert project.pattern(step) == "PPP"
    assert len(downloads(project.push())) == 1


def test_the_branch_outlives_artifacts_and_damage(project, github):
    for outcome in "PF":
        project.push(outcome, ON_BRANCH)
    assert commits(github) == 2 and not github.git.is_ancestor("main", BRANCH)
    github.artifacts.clear()
    github.push({"history.fdh": b"damaged"}, BRANCH)
    step = project.push("P", ON_BRANCH)
    assert said(step, "damaged", "warning") and project.pattern(step) == "PFP"
    github.artifacts.clear()
    assert project.pattern(project.push("F", ON_BRANCH)) == "PFPF"


@pytest.mark.parametrize("force_allowed", [True, False])
def test_the_branch_starts_anew_before_it_grows_large(project, github, force_allowed):
    github.upload_service = False
    project.push("P", ON_BRANCH)
    github.push({"README.md": "Kept."}, BRANCH, message="Update\n\nChain: 50 commits, 9 bytes")
    if not force_allowed:
        github.fail(422, at=2, match="PATCH")
    step = project.push("F", ON_BRANCH)
    assert (commits(github) == 1) == force_allowed
    assert said(step, "keeps growing", "warning") != force_allowed
    assert project.pattern(project.push("P", ON_BRANCH)) == "PFP"
    assert "README.md" in github.git("ls-tree", BRANCH)


def test_nobody_builds_on_a_branch_that_is_about_to_start_anew(project, github):
    github.upload_service = False
    project.push("P", ON_BRANCH)
    root = github.git.head(BRANCH)
    sealed = github.push({}, BRANCH, message="Sealed: the branch is about to start anew.")
    github.fail(lambda _: github.move_branch(BRANCH, root), at=3, match="GET .*/git/ref/")
    step = project.push("F", ON_BRANCH)
    assert not any(sealed.encode() in request.body for request in step.writes)
    assert commits(github) == 2 and project.pattern(project.push("P", ON_BRANCH)) == "PFP"


@pytest.mark.parametrize("branch", ["main", "develop"])
def test_a_branch_with_other_work_is_left_alone(project, github, branch):
    tip = github.push({"app.py": "x = 1\n"}, branch)
    step = project.push("P", {"history-branch": branch})
    assert said(step, "name of a new branch", "warning") and github.git.head(branch) == tip


@pytest.mark.once
def test_acts_artifact_server_takes_the_uploads(project, github, tmp_path):
    """act gives its `run:` steps a real upload service, while the fake plays the REST API."""
    run = project.start()
    workspace, store = tmp_path / "act", tmp_path / "store"
    (workspace / ".github/workflows").mkdir(parents=True)
    (workspace / "junit.xml").write_text(report("F")["junit.xml"])
    variables = github.env | {
        "INPUT_TOKEN": github.token,
        "GITHUB_RUN_ID": run.id,
        "GITHUB_REF": "refs/heads/main",
        "GITHUB_WORKSPACE": workspace,
        "GITHUB_EVENT_PATH": "",
    }
    assignments = " ".join(f"{name}='{value}'" for name, value in variables.items())
    job = {"runs-on": "ubuntu-latest", "steps": [{"run": f"env {assignments} {BINARY} action"}]}
    workflow = {"on": "push", "jobs": {"test": job}}
    (workspace / ".github/workflows/ci.yml").write_text(json.dumps(workflow))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    result = subprocess.run(
        [needs("act"), "push", "-P", "ubuntu-latest=-self-hosted", "--no-cache-server"]
        + ["--artifact-server-path", store, "--artifact-server-addr", "127.0.0.1"]
        + ["--artifact-server-port", str(port), "--cache-server-addr", "127.0.0.1"]
        + ["--action-offline-mode", "--container-daemon-socket", "-"],
        cwd=workspace,
        env={"PATH": os.environ["PATH"], "HOME": str(tmp_path), "ACT_DISABLE_VERSION_CHECK": "1"},
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    stored = sorted(store.rglob("*.zip"))
    assert len(stored) == 2, result.stdout
    for path in stored:
        github.add_artifact(run, path.stem, path.read_bytes())
        assert json.loads(project.detector("scan", path, "--format", "json").stdout)["runs"] == 1
    assert project.pattern(project.push()) == "FP"
