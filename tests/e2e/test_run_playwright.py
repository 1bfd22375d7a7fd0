import json

import pytest
from node_projects import (
    NAMES,
    NEW_FLAKE,
    NodeProject,
    check_same_errors,
    scanned_failures,
    signatures,
)
from projects import AWKWARD_NAMES

pytestmark = pytest.mark.once

PLAYWRIGHT = ("node_modules/.bin/playwright", "test")
HEADER = """const { test, expect } = require('@playwright/test');
const { turn, check, flake } = require('./turn.cjs');
"""
FLAKE = "test('flake', () => flake('flake'));\n"


@pytest.fixture
def project(tmp_path):
    return configure(NodeProject(tmp_path))


def configure(project, **settings):
    config = json.dumps({"workers": 1, **settings})
    return project.write({"playwright.config.js": f"module.exports = {config};"})


def suite(project, *files):
    return project.write({f"{at}.spec.js": HEADER + text for at, text in enumerate(files)})


def test_an_awkward_name_behind_a_script_that_has_its_own_filter(project):
    # Each failure costs a new worker, so one name has all that is awkward.
    name = json.dumps(" ".join([*reversed(AWKWARD_NAMES), "› > "]))
    configure(project, reporter=[["list"], ["junit", {"outputFile": "mine.out"}]])
    project.manifest(scripts={"test": "playwright test -g group --shard=1/1"})
    trace = "require('fs').writeFileSync(info.outputPath('trace'), String(turn('trace')));"
    tests = f"test({name}, ({{}}, info) => {{ {trace} flake('it'); }});"
    others = f"for (const name of {NAMES}) test(name, () => {{ turn(name); }});"
    suite(project, f"test.describe('group', () => {{ {tests} {others} }});")
    result = project.run("npm", "test")
    assert list(result.verdicts.values()) == [NEW_FLAKE]
    assert project.turns("a") == 2  # First, and in the whole command.
    assert "Running 10 tests" in result.log
    assert (project.root / "mine.out").read_text().count("<failure") == 1
    assert [file.read_text() for file in project.root.glob("test-results/*/trace")] == ["1"]


def test_ids_and_signatures_are_those_of_the_junit_reporter(project, detector):
    projects = [{"name": "one"}]
    configure(project, projects=projects, reporter=[["junit", {"outputFile": "junit.xml"}]])
    group = "test.describe('g', () => { test('t', () => expect([1]).toEqual([2])); });"
    suite(project, "test('top', () => check(0));" + group)
    result = project.run(*PLAYWRIGHT, flags=["--budget", "0s"], status=3)
    assert len(result.failures) == 2
    assert signatures(result.report) == scanned_failures(detector, project.root / "junit.xml")
    check_same_errors(project, detector, "junit.xml")


def test_a_flake_in_a_serial_group_hides_no_later_failure(project):
    later = "test('later', () => { if (turn('later') === 1) process.exit(1); });"
    suite(project, f"test.describe.serial('g', () => {{ {FLAKE} {later} }});")
    assert "worker process exited" in project.run(*PLAYWRIGHT, status=3).objections


def test_a_flake_in_a_script_hides_no_later_command(project):
    project.manifest(scripts={"test": "playwright test 0.spec && playwright test 1.spec"})
    suite(project, FLAKE, "require('nothing');")
    assert "nothing" in project.run("npm", "test", status=3).objections


@pytest.mark.parametrize(
    ("settings", "objection"),
    [({"globalTeardown": "./torn.js"}, "torn"), ({"globalTimeout": 1}, "Timed out")],
)
def test_an_error_beside_a_flake_is_red(project, settings, objection):
    project.write({"torn.js": "module.exports = () => { throw new Error('torn'); };"})
    result = suite(configure(project, **settings), FLAKE).run(*PLAYWRIGHT, status=3)
    assert objection in result.objections
    assert project.turns("flake") <= 1
