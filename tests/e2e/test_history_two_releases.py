"""A repository whose workflows are on this release and on 1.0.0, which writes format 1.

Set FLAKY_RELEASED to a binary of 1.0.0 to run each test with it as well. A stand-in always runs:
this release, with everything that it stores cut back to format 1.
"""

import hashlib
import json
import os
import random
import shutil

import pytest
from conftest import ROOT
from fake_github import Runner, local
from fake_github.github import streamed_zip
from histories import junit
from history_files import in_format_1, named_columns
from travels import WHOLE, downloads, history_file, project, report, unzip

__all__ = ["project"]

SAMPLES = ROOT / "tests/unit/data/format-1"
RELEASED = os.environ.get("FLAKY_RELEASED")
BRANCH = "flaky-history"
SUFFIX = "_format2"


class Steps:
    """Steps of this release are given a `repository`, which only a named column can hold."""

    def __init__(self, project, released):
        self.project, self.github, self.released = project, project.github, released
        self.inputs = {"max-wait": 0, "fail-on": "new-failures"}
        self.names = []
        self.outcomes = ""

    def start(self, outcome, pull):
        self.outcomes += "P" if outcome == "R" else outcome
        self.inputs["test-outcome"] = "failure" if outcome == "F" else "success"
        return self.project.start("pull_request", pull=pull) if pull else self.project.start()

    def uploads(self, run):
        return [
            one
            for one in self.github.artifacts.values()
            if one.run is run and one.name.startswith(WHOLE)
        ]

    def old(self, outcome="P", pull=None):
        run = self.start(outcome, pull)
        if self.released:
            folder = self.project.folder / f"released-{run.id}"
            runner = Runner(self.github, folder, local(self.released))
            runner.write(report(outcome))
            return runner.step(run, self.inputs)
        git = self.github.git
        before = git.head(BRANCH)
        step = self.project.job(run, report(outcome), self.inputs)
        for upload in self.uploads(run):
            upload.name = upload.name.removesuffix(SUFFIX)
            upload.content = streamed_zip({"history.fdh": in_format_1(unzip(upload))})
            if upload.name == WHOLE:
                upload.run = self.github.add_run()  # The ledger says that `run` wrote format 2.
        if after := git.head(BRANCH):
            files = {"history.fdh": in_format_1(git.read(after, "history.fdh"))}
            self.github.move_branch(BRANCH, git.commit(files, before, "Update the test history"))
        return step

    def with_a_name(self, run, *inputs):
        """An artifact's content: `inputs`, and a part of the run that names its repository."""
        self.names.append(hashlib.sha1(str(run.id).encode()).hexdigest())
        folder = self.project.folder / f"part-{run.id}"
        folder.mkdir()
        (folder / "junit.xml").write_text(junit({"tests.test_steady::test_0": "P"}))
        (folder / "run.json").write_text(json.dumps({"id": run.id, "repository": self.names[-1]}))
        for number, content in enumerate(inputs):
            (folder / f"{number}.fdh").write_bytes(content)
        self.project.detector("merge", folder, "-o", f"{run.id}.fdh")
        return streamed_zip({"run.fdh": (self.project.folder / f"{run.id}.fdh").read_bytes()})

    def new(self, outcome="P", pull=None):
        run = self.start(outcome, pull)
        if pull:
            step = self.project.job(run, report(outcome), self.inputs)
            # The name is in the run's own artifact alone. A branch would have vouched for that
            # artifact before it was changed here.
            if "history-branch" not in self.inputs:
                (upload,) = self.uploads(run)
                upload.content = self.with_a_name(run, unzip(upload))
            return step
        # The name is in the whole history alone.
        part = self.github.add_artifact(run, f"{WHOLE}-run-1-all-0", self.with_a_name(run))
        step = self.project.job(run, report(outcome), self.inputs)
        del self.github.artifacts[part.id]
        return step

    def lost_names(self, step):
        # Stored text leaves out the start that it shares with the text before it.
        columns = named_columns(history_file(step).read_bytes())
        return [name for name in self.names if name[8:].encode() not in columns]


@pytest.fixture(
    params=[None, RELEASED] if RELEASED else [None],
    ids=lambda path: "1.0.0" if path else "stand-in",
)
def steps(request, project):
    return Steps(project, request.param and os.path.abspath(request.param))


@pytest.mark.parametrize("store", ["artifacts", "branch", "both"])
@pytest.mark.once
def test_a_week_on_both_releases_loses_nothing(steps, project, github, store):
    github.upload_service = store != "branch"
    if store != "artifacts":
        steps.inputs["history-branch"] = BRANCH
    steps.old("R")
    steps.new("R")
    turns = [
        (release, change) for release in (steps.old, steps.new) for change in (False, True)
    ] * 3
    random.Random(store).shuffle(turns)
    for release, change in [*turns, (steps.old, False)]:
        github.advance(hours=12)
        # The gate is on, and a step that does not pass it fails the test.
        step = release("F", github.add_pull(f"topic-{github.now:%d%H}")) if change else release("R")
        assert not [warning for warning in step.messages("warning") if "history" in warning]
        assert [one["blame"] for one in step.report["failures"]] == (["flaky"] if change else [])
        assert project.pattern(step) == steps.outcomes
    assert steps.lost_names(steps.new()) == []


def test_pull_requests_may_be_upgraded_long_before_the_default_branch(steps, project, github):
    pull = github.add_pull()
    steps.old()
    for _ in range(3):
        steps.new("P", pull)
        github.advance(days=1)
        assert project.pattern(steps.old()) == steps.outcomes
        # They are no longer on the first page.
        for number in range(60):
            github.add_artifact(project.start(), f"coverage-{number}", b"")
    assert steps.lost_names(steps.new()) == []
    # That is done once: this step reads the whole history and its own run's part.
    assert len(downloads(steps.new())) == 2


def test_a_weekly_job_may_be_upgraded_alone(steps, project, github):
    steps.old()
    steps.new()
    for _ in range(4):
        github.advance(days=2)
        steps.old()
    step = steps.new()
    assert steps.lost_names(step) == [] and project.pattern(step) == steps.outcomes


def test_an_upgrade_downloads_nothing_twice(steps, project):
    for _ in range(3):
        steps.old()
    step = project.push()
    assert len(downloads(step)) == 1 and project.pattern(step) == "PPPP"


@pytest.mark.parametrize("branch", ["", BRANCH])
def test_a_step_goes_on_from_a_file_of_the_first_release(project, github, branch):
    sample = {"history.fdh": (SAMPLES / "action.fdh").read_bytes()}
    # The sample's ledger and runs hold the first few ids that the fake gives out.
    for _ in range(30):
        github.next_id()
    github.advance(days=1)
    if branch:
        github.move_branch(branch, github.git.commit(sample, None, "Update the test history"))
    else:
        github.add_artifact(project.start(), WHOLE, sample)
    inputs = {"history-branch": branch}
    step = project.job(project.start(), report("F"), inputs, matrix={"os": "linux"})
    assert project.pattern(step) == "PFPPF" and step.outputs["flaky-count"] == "1"


def test_merge_adds_to_a_file_of_the_first_release(detector, tmp_path):
    shutil.copy(SAMPLES / "merged.fdh", tmp_path / "old")
    assert "3 runs of 4 tests" in detector("merge", SAMPLES / "reports", "-o", "old").stdout
    detector("merge", SAMPLES / "reports", "-o", "new")
    assert (tmp_path / "old").read_bytes() == (tmp_path / "new").read_bytes()
    assert b"rerun" in named_columns((tmp_path / "old").read_bytes())
