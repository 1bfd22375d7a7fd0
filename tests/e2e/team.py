"""A team whose pushes and pull requests have real commits, and are gated by the step."""

import pytest
from histories import TEST, junit
from travels import STEADY

BUG = "KeyError: 'price'"


class Team:
    def __init__(self, project):
        self.project, self.github = project, project.github

    def commit(self, branch=None, files=None):
        return self.github.push(files or {f"app-{branch}.py": f"{self.github.next_id()}\n"}, branch)

    def step(self, run, outcome, inputs=None, files=None, **options):
        tests = STEADY if outcome is None else {TEST: outcome, **STEADY}
        failed = outcome not in (None, "P", "S", "R")
        gate = {"fail-on": "new-failures", "test-outcome": "failure" if failed else "success"}
        files = {"junit.xml": junit(tests)} | (files or {})
        return self.project.job(run, files, gate | (inputs or {}), status=None, **options)

    def push(self, *outcomes, **options):
        for outcome in outcomes:
            run = self.project.start(sha=self.commit())
            self.step(run, outcome, **options)
        return run

    def run_of(self, pull):
        git = self.github.git
        merge = git.merge(git.head(pull.base), pull.head_sha, f"Merge {self.github.next_id()}")
        return self.project.start("pull_request", pull=pull, sha=merge)

    def pull(self, files=None, **fields):
        name = f"topic-{self.github.next_id()}"
        return self.github.add_pull(name, files or {f"{name}.py": "x\n"}, **fields)

    def change(self, outcome, pull=None, **options):
        return self.step(self.run_of(pull or self.pull()), outcome, **options)


@pytest.fixture
def team(project):
    return Team(project)


def verdict(step):
    return step.status, [(one["blame"], one["ground"]) for one in step.report["failures"]]


def red(step):
    assert step.status == 3, verdict(step)


def green(step):
    assert step.status == 0, (verdict(step), step.report["gate"]["objections"])
