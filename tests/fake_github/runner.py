"""Runs the Action as the Actions runner would, and reads back what the runner would."""

import functools
import json
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import yaml

from . import events

ACTION = Path(__file__).parents[2] / "action.yml"
RUN_ACTION = ACTION.parent / "run" / "action.yml"


@dataclass
class Annotation:
    level: str
    message: str
    properties: dict


@dataclass
class Step:
    status: int
    log: str
    outputs: dict
    summary: str
    # Every workflow command that the runner would see in the log.
    annotations: list
    # What the fake received while the step ran, on both origins.
    requests: list
    workspace: Path

    def messages(self, level):
        return [found.message for found in self.annotations if found.level == level]

    @property
    def api_requests(self):
        return [request for request in self.requests if request.origin == "api"]

    @property
    def writes(self):
        return [request for request in self.api_requests if request.is_write]

    @property
    def report(self):
        return json.loads((self.workspace / self.outputs["report"]).read_text())


def _sanitizer_options():
    return {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}


def local(binary):
    """A launcher: from the step's variables and folders to the command and its environment.

    One for a container mounts `workspace` and `temporary`, which hold every path in `variables`.
    """

    def launch(variables, workspace, temporary):
        return [str(binary), "action"], _sanitizer_options() | variables

    return launch


def on_host(binary=None, action=RUN_ACTION):
    """A launcher for the JavaScript action. Without `binary`, that looks for its release's."""
    main = action.with_name(_declaration(action)["runs"]["main"])
    machine = {"PATH": os.environ["PATH"], "FLAKY_DETECTOR_BINARY": str(binary or "")}

    def launch(variables, workspace, temporary):
        return ["node", str(main)], _sanitizer_options() | machine | variables

    return launch


def read_outputs(text):
    outputs, lines = {}, iter(text.split("\n"))
    for line in filter(None, lines):
        name, separator, value = re.fullmatch(r"([\w-]+)(=|<<)(.*)", line).groups()
        outputs[name] = value if separator == "=" else "\n".join(iter(lines.__next__, value))
    return outputs


def read_commands(log):
    commands = []
    for line in re.split(r"\r\n|\r|\n", log):
        found = re.match(r"\s*::([\w-]+) ?(.*?)::(.*)", line)
        if found := found or re.search(r"##\[([\w-]+) ?(.*?)\](.*)", line):
            pairs = (pair.split("=", 1) for pair in found[2].split(",") if "=" in pair)
            properties = {name: unquote(value) for name, value in pairs}
            commands.append(Annotation(found[1], unquote(found[3]), properties))
    return commands


@functools.cache
def _declaration(action):
    return yaml.safe_load(action.read_text())


class Runner:
    def __init__(self, github, workspace, launcher, action=ACTION):
        self.github, self.workspace, self.launcher = github, Path(workspace), launcher
        declared = _declaration(action)["inputs"]
        self._defaults = {name: str(spec.get("default", "")) for name, spec in declared.items()}
        self.workspace.mkdir(parents=True, exist_ok=True)

    def write(self, files):
        """Puts {path: text or bytes} into the workspace."""
        for name, content in files.items():
            path = self.workspace / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    def _inputs(self, run, job, inputs, matrix, permissions):
        expressions = {
            "${{ job.check_run_id }}": job.id,
            "${{ job.workflow_ref }}": job.workflow_ref,
            "${{ github.token }}": self.github.token_for(run, permissions),
            "${{ toJSON(matrix) }}": json.dumps(matrix, indent=2),
        }
        values = {name: expressions.get(text, text) for name, text in self._defaults.items()}
        unknown = inputs.keys() - values.keys()
        assert not unknown, f"action.yml has no input {unknown}"
        return {f"INPUT_{name.upper()}": str(text) for name, text in (values | inputs).items()}

    def step(
        self,
        run,
        inputs=None,
        *,
        matrix=None,
        permissions=None,
        job="test",
        called_by=None,
        env=None,
        status=0,
        meanwhile=None,
    ):
        """Runs the Action in a job of `run`, and checks its exit status unless that is None.

        `permissions` default to all, and are read-only for a fork. In `env`, None unsets.
        `called_by` is the job that has called a reusable workflow with `job` in it.
        `meanwhile` is called with the step's process as soon as that has started.
        """
        github = self.github
        with tempfile.TemporaryDirectory(dir=github.folder) as name:
            temporary = Path(name)
            files = {
                "GITHUB_EVENT_PATH": temporary / "event.json",
                "GITHUB_OUTPUT": temporary / "output",
                "GITHUB_STEP_SUMMARY": temporary / "summary",
                "SSL_CERT_FILE": Path(shutil.copy(github.ca_file, temporary)),
            }
            for path in files.values():
                path.touch()
            with github.gateway.lock:
                files["GITHUB_EVENT_PATH"].write_text(json.dumps(events.payload(github, run)))
                variables = events.variables(github, run, job)
                record = github.job_of(run, job, matrix, called_by)
                variables |= self._inputs(run, record, inputs or {}, matrix, permissions)
            variables |= files | {"GITHUB_WORKSPACE": self.workspace, "RUNNER_TEMP": temporary}
            variables |= {"FLAKY_DETECTOR_NOW": github.now.isoformat()} | (env or {})
            variables = {key: str(value) for key, value in variables.items() if value is not None}

            first_request = len(github.requests)
            command, environment = self.launcher(variables, self.workspace, temporary)
            code, log = self._execute(command, environment, meanwhile)
            assert status is None or code == status, f"exit status {code}\n{log}"
            return Step(
                status=code,
                log=log,
                outputs=read_outputs(files["GITHUB_OUTPUT"].read_text()),
                summary=files["GITHUB_STEP_SUMMARY"].read_text(),
                annotations=read_commands(log),
                requests=github.requests[first_request:],
                workspace=self.workspace,
            )

    def _execute(self, command, environment, meanwhile):
        with subprocess.Popen(
            command,
            cwd=self.workspace,
            env=environment,
            stdout=subprocess.PIPE,
            bufsize=0,  # So that `meanwhile` reads no more than it asks for.
            stderr=subprocess.STDOUT,
        ) as process:
            self.github.gateway.processes.add(process)
            try:
                if meanwhile:
                    meanwhile(process)
                log = process.communicate(timeout=300)[0].decode()
            finally:
                self.github.gateway.processes.discard(process)
                process.kill()
        return process.returncode, log
