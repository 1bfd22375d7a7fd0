"""action.yml and docs/reference.md say what the binary does."""

import json
import subprocess
import sys

import pytest
import yaml
from conftest import BINARY, ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
RUN_ACTION = yaml.safe_load((ROOT / "run" / "action.yml").read_text())


def test_the_reference_and_action_yml_are_up_to_date():
    script = [sys.executable, ROOT / "scripts" / "update-reference", "--check", BINARY]
    result = subprocess.run(script, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("action", "flag"), [(ACTION, "--list-inputs"), (RUN_ACTION, "--list-run-inputs")]
)
def test_action_yml_reads_back_as_the_binarys_inputs(detector, action, flag):
    listed = json.loads(detector("action", flag).stdout)
    declared = {name: spec["default"] for name, spec in action["inputs"].items()}
    by_the_runner = {name: "" for name, default in declared.items() if "${{" in default}
    # A default in action.yml would hide the settings file.
    defaults = {item["name"]: "" if item["setting"] else item["default"] for item in listed}
    assert declared | by_the_runner == defaults
    assert by_the_runner.keys() == {"token", "variant", "matrix", "job-id", "job-workflow"}
    assert not any(item["setting"] for item in listed if item["name"] in by_the_runner)


def test_a_step_sets_exactly_the_declared_outputs(github, runner):
    assert runner.step(github.add_run("push")).outputs.keys() == ACTION["outputs"].keys()
    assert RUN_ACTION["outputs"] == ACTION["outputs"]
