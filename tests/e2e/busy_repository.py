"""A seeded week of a busy repository, in which every leg runs the real step against the fake.

Before each failing leg, the same step is run dry with every result that exists so far. That gives
the blame to compare with.
"""

import json
import math
import random
import subprocess
from collections import defaultdict
from dataclasses import dataclass, field

from fake_github import Runner, local
from fake_github.routing import Refusal
from histories import junit

WHOLE = "flaky-detector-history"
TESTS_IN_A_LEG = 12
FLAKE, BUG = "TimeoutError: no answer", "KeyError: 'price'"
CANNOT_TELL = "unread-history"


@dataclass(frozen=True)
class Leg:
    workflow: str
    job: str
    system: str | None = None
    shard: int | None = None

    @property
    def matrix(self):
        values = {"os": self.system, "shard": self.shard}
        return {key: value for key, value in values.items() if value is not None} or None


@dataclass
class Figures:
    # Requests of each step, by its kind. Those that met a fault, and were sent again, are left out.
    requests: dict = field(default_factory=lambda: defaultdict(list))
    blames: dict = field(default_factory=lambda: defaultdict(int))
    cannot_tell: int = 0
    wrong: list = field(default_factory=list)
    faults: int = 0
    executions: int = 0


class BusyRepository:
    def __init__(self, github, binary, folder, *, systems, shards, seed=1):
        self.github, self.binary, self.folder = github, binary, folder
        self.random, self.luck = random.Random(seed), random.Random(seed + 1)
        self.shards = shards
        self.workflows = {
            "ci": [
                Leg("ci", "test", f"os{system}", shard if shards > 1 else None)
                for system in range(systems)
                for shard in range(shards)
            ],
            "services": [Leg("services", "unit"), Leg("services", "integration")],
            "smoke": [Leg("smoke", "smoke")],
        }
        sizes = {"test": TESTS_IN_A_LEG * shards, "unit": 12, "integration": 12, "smoke": 12}
        self.suites = {
            job: [f"tests.test_{job}::test_{number}" for number in range(size)]
            for job, size in sizes.items()
        }
        self.flakes = {tests[0]: 0.2 for tests in self.suites.values()}
        self.flakes[self.suites["test"][1]] = 0.08
        # So few that a bug which was mended comes back.
        self.breakable = [tests[at] for tests in self.suites.values() for at in (0, 5)]
        self.figures, self.pulls, self.waiting = Figures(), [], []
        self.runner = Runner(github, folder / "workspace", local(binary))
        self.fault_rate = 0
        github.quota = None
        github.id_lag = lambda: self.random.randrange(3600)
        github.fail(self._maybe_fail, times=math.inf)

    def _maybe_fail(self, _):
        if self.luck.random() >= self.fault_rate:
            return None
        self.figures.faults += 1
        return Refusal(502, "Server Error").reply

    # What is tested

    def _bug_file(self, test):
        return f"bugs/{test.replace(':', '_')}"

    def _broken(self, sha):
        files = self.github.git("ls-tree", "-r", "--name-only", sha).split()
        return {test for test in self.breakable if self._bug_file(test) in files}

    def _edit(self, sha, breaks):
        """Mends each bug with an even chance, and may add one."""
        files = {f"src/{self.github.next_id()}.py": "pass\n"}
        for test in sorted(self._broken(sha)):
            if self.random.random() < 0.5:
                files[self._bug_file(test)] = None
        if self.random.random() < breaks:
            # Files that are alike would pass for renamed ones, and conflict.
            bug = self._bug_file(self.random.choice(self.breakable))
            files[bug] = bug
        return files

    def _outcomes(self, leg, run):
        tests = self.suites[leg.job]
        if leg.shard is not None:
            # Every day or so, the tests move to other shards.
            turn = run.starts[0].toordinal()
            tests = [
                test for at, test in enumerate(tests) if (at + turn) % self.shards == leg.shard
            ]
        broken = self._broken(run.sha)
        return {
            test: BUG
            if test in broken
            else FLAKE
            if self.random.random() < self.flakes.get(test, 0)
            else "P"
            for test in tests
        }

    # Steps

    def _step(self, leg, run, failed, **more):
        inputs = {
            "max-wait": 0,
            "fail-on": "new-failures",
            "test-outcome": "failure" if failed else "success",
        }
        return self.runner.step(run, inputs | more, matrix=leg.matrix, job=leg.job, status=None)

    def whole_history(self):
        file = self.folder / "whole.fdh"
        command = [self.binary, "fetch", self.github.repository, "-o", file, "--format", "json"]
        done = subprocess.run(command, env=self.github.env, capture_output=True, check=True)
        assert not json.loads(done.stdout)["partial"]
        return file

    def _blames_with_everything(self, leg, run):
        github = self.github
        kept = self.fault_rate, github.id_lag
        self.fault_rate, github.id_lag = 0, lambda: -1
        trusted = next(iter(github.runs.values()))
        last_upload = trusted.last_upload
        copy = github.add_artifact(trusted, WHOLE, self.whole_history().read_bytes(), at=github.now)
        step = self._step(leg, run, True, **{"dry-run": "true", "comment": "never"})
        del github.artifacts[copy.id]
        trusted.last_upload = last_upload
        self.fault_rate, github.id_lag = kept
        return {one["id"]: one["blame"] for one in step.report["failures"]}

    def _kind(self, step, run, failed):
        if any(
            one.path.endswith("CreateArtifact") and one.json["name"] == WHOLE
            for one in step.requests
        ):
            return "folding"
        if failed:
            return "failing"
        if run.attempt > 1:
            return "green re-run"
        return "green, with a comment" if step.writes else "green"

    def run_leg(self, leg, run):
        """Returns whether a test failed."""
        github, figures = self.github, self.figures
        github.advance(seconds=3)
        outcomes = self._outcomes(leg, run)
        failed = any(outcome != "P" for outcome in outcomes.values())
        self.runner.write({"junit.xml": junit(outcomes)})
        expected = self._blames_with_everything(leg, run) if failed and figures.executions else None
        step = self._step(leg, run, failed)
        assert step.status in (0, 3), step.log
        figures.executions += len(outcomes)
        sent = sum(not request.faulted for request in step.api_requests)
        figures.requests[self._kind(step, run, failed)].append(sent)
        for failure in step.report["failures"] if expected else []:
            figures.blames[expected[failure["id"]]] += 1
            if failure["ground"] == CANNOT_TELL:
                figures.cannot_tell += 1
            elif failure["blame"] != expected[failure["id"]]:
                figures.wrong.append((run.id, leg, failure["id"], failure["ground"], expected))
        github.add_artifact(run, f"coverage-{github.next_id()}", b"", at=github.now)
        return failed

    def start(self, event, workflows=None, **fields):
        """Starts the workflows, and returns their legs in the order in which they end."""
        legs = []
        for name in workflows or self.workflows:
            path = f".github/workflows/{name}.yml"
            run = self.github.add_run(event, workflow=path, **fields)
            legs += [(leg, run) for leg in self.workflows[name]]
        self.random.shuffle(legs)
        return legs

    def finish(self, legs):
        """Some legs end only after the next event's have begun, and some failed ones are re-run."""
        late = len(legs) // 5
        now, self.waiting = legs[late:] + self.waiting, legs[:late]
        self.random.shuffle(now)
        failed = defaultdict(list)
        for leg, run in now:
            if self.run_leg(leg, run):
                failed[run.id].append(leg)
        for run_id, again in failed.items():
            run = self.github.runs[run_id]
            if all(other is not run for _, other in self.waiting) and self.random.random() < 0.5:
                self.github.rerun(run)
                for leg in again:
                    self.run_leg(leg, run)

    # Events

    def push(self, breaks=0.0, **options):
        sha = self.github.push(self._edit(self.github.git.head("main"), breaks))
        return self.start("push", sha=sha, **options)

    def test_pull(self, pull, **options):
        git = self.github.git
        merge = git.merge(git.head(pull.base), pull.head_sha, f"Merge {self.github.next_id()}")
        return self.start("pull_request", pull=pull, sha=merge, **options)

    def open_pull(self, base="main", breaks=0.0, **options):
        files = self._edit(self.github.git.head(base), breaks)
        self.pulls.append(self.github.add_pull(f"topic-{self.github.next_id()}", files, base=base))
        return self.test_pull(self.pulls[-1], **options)

    def next_event(self):
        github, choice = self.github, self.random.random()
        stacked_on = {pull.base for pull in self.pulls}
        ready = [one for one in self.pulls if one.base == "main" and one.branch not in stacked_on]
        if choice < 0.12:
            return self.push(breaks=0.5)
        if choice < 0.24 and ready:
            self.pulls.remove(ready[0])
            self.finish(self.start("merge_group", pull=ready[0]))
            github.merge_pull(ready[0])
            return self.start("push", sha=github.git.head("main"))
        if choice < 0.55 and self.pulls:
            pull = self.random.choice(self.pulls[-5:])
            github.push(self._edit(pull.head_sha, 0.1), pull.branch)
            return self.test_pull(pull)
        stacks = choice > 0.88 and self.pulls
        return self.open_pull(self.pulls[-1].branch if stacks else "main", breaks=0.3)

    def crowd(self, count):
        run = self.github.add_run(workflow=".github/workflows/release.yml")
        for number in range(count):
            self.github.add_artifact(run, f"wheel-{number}", b"")

    def live(self, events, hours_between, others_between, after_each=lambda: None):
        self.finish(self.push())
        self.finish(self.push(breaks=1))
        self.fault_rate = 0.05
        for _ in range(events):
            self.github.advance(hours=self.random.uniform(0, 2 * hours_between))
            self.crowd(others_between)
            self.finish(self.next_event())
            after_each()
        self.finish([])
        self.fault_rate = 0
        return self.figures

    def stored_executions(self):
        command = [self.binary, "scan", self.whole_history(), "--format", "json"]
        return json.loads(subprocess.run(command, capture_output=True, check=False).stdout)[
            "executions"
        ]

    def cost_of_a_push(self):
        """The requests of a green push after five pull requests. Legs upload reports too."""
        self.flakes = {}
        for legs in [self.push] * 2 + [self.open_pull] * 5 + [self.push]:
            self.github.advance(minutes=20)
            self.crowd(120)
            self.figures = Figures()
            for leg, run in legs(workflows=["ci"]):
                self.run_leg(leg, run)
                name = "-".join(
                    [
                        "junit",
                        *(
                            f"{key}-{value}".removeprefix("os-")
                            for key, value in leg.matrix.items()
                        ),
                    ]
                )
                report = (self.runner.workspace / "junit.xml").read_text()
                self.github.add_artifact(run, name, {"junit.xml": report}, at=self.github.now)
        return sum(map(sum, self.figures.requests.values()))
