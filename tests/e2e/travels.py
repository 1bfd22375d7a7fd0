"""Run the Action in many jobs of one repository, and look at the history that comes of it."""

import io
import itertools
import json
import zipfile
from datetime import timedelta

import pytest
from conftest import BINARY
from fake_github import Runner, local
from histories import TEST, junit

WHOLE = "flaky-detector-history"
STEADY = {f"tests.test_steady::test_{number}": "P" for number in range(3)}


def report(outcome="P", **others):
    return {"junit.xml": junit({TEST: outcome, **STEADY, **others})}


def unzip(artifact):
    archive = zipfile.ZipFile(io.BytesIO(artifact.content))
    return archive.read(archive.namelist()[0])


def downloads(step):
    return [request for request in step.api_requests if request.path.endswith("/zip")]


def said(step, words, level="notice"):
    return any(words in message for message in step.messages(level))


def history_file(step):
    return step.workspace / step.outputs["history-file"]


class Project:
    def __init__(self, github, folder, detector):
        self.github, self.folder, self.detector = github, folder, detector
        self._workspaces = itertools.count()

    def job(self, run, files=None, inputs=None, **options):
        """Run the step in a workspace of its own, which holds `files`."""
        runner = Runner(self.github, self.folder / f"job-{next(self._workspaces)}", local(BINARY))
        runner.write(files or {})
        return runner.step(run, {"max-wait": 0} | (inputs or {}), **options)

    def start(self, event="push", **fields):
        self.github.advance(hours=1)
        return self.github.add_run(event, **fields)

    def push(self, outcome="P", inputs=None, **options):
        return self.job(self.start(), report(outcome), inputs, **options)

    def change(self, pull, outcome="P", inputs=None, **options):
        return self.job(self.start("pull_request", pull=pull), report(outcome), inputs, **options)

    def past(self, outcomes, name="junit", minutes=10, days=90, **fields):
        """Runs that uploaded their reports, before the step was installed."""
        made = []
        for outcome in outcomes:
            self.github.now += timedelta(minutes=minutes)
            run = self.github.add_run(**fields)
            made.append(self.github.add_artifact(run, name, report(outcome), days=days))
        return made

    def wholes(self):
        return [one for one in self.github.artifacts.values() if one.name == WHOLE]

    def executions(self, step):
        """The runs of `TEST` that a step's history file holds, oldest first."""
        story = self.detector("explain", TEST, history_file(step), "--format", "json")
        return json.loads(story.stdout)["executions"]

    def pattern(self, step):
        return "".join(one["outcome"][0].upper() for one in self.executions(step))


@pytest.fixture
def project(github, tmp_path, detector):
    return Project(github, tmp_path, detector)
