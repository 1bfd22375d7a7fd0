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

VITEST = "node_modules/.bin/vitest"
HEADER = """import { beforeAll, describe, expect, test } from 'vitest';
import { createRequire } from 'node:module';
const { turn, check, flake } = createRequire(import.meta.url)('./turn.cjs');
"""
FLAKE = "test('flake', () => flake('flake'));\n"


@pytest.fixture
def project(tmp_path):
    return configure(NodeProject(tmp_path))


def configure(project, **settings):
    cache = str(project.root.parent / "cache")
    config = {"cacheDir": cache, "test": {"pool": "threads", **settings}}
    return project.write({"vitest.config.mjs": f"export default {json.dumps(config)};"})


def suite(project, *files):
    return project.write({f"{at}.test.mjs": HEADER + text for at, text in enumerate(files)})


def test_awkward_names_behind_a_script_that_would_watch_and_has_its_own_filter(project):
    configure(project, watch=True, reporters=["verbose", ["junit", {"outputFile": "mine.out"}]])
    project.manifest(scripts={"test": "vitest -t group --shard=1/1"})
    rows = f"for (const name of {NAMES}) test(name, () => flake(name));"
    suite(
        project,
        f"describe('group > 1', () => {{ describe('', () => {{ {rows} }}); }});",
        "describe('group > 1', () => { test('two words', () => {}); });",
    )
    result = project.run("npm", "test")
    assert list(result.verdicts.values()) == [NEW_FLAKE] * len(AWKWARD_NAMES)
    assert project.turns("a") == 2  # First, and in the whole command.
    assert "✓ 1.test.mjs > group > 1 > two words" in result.log
    assert (project.root / "mine.out").read_text().count("<failure") == len(AWKWARD_NAMES)


def test_ids_and_signatures_are_those_of_the_junit_reporter(project, detector):
    tests = """test('top', () => check(0));
      test('slow', () => new Promise(() => {}), 1);
      describe('g', () => {
        test('twin', () => {});
        test('twin', () => { expect.soft(1).toBe(3); expect([1]).toEqual([2]); });
        describe('in', () => { beforeAll(() => check(0)); test('t', () => {}); });
      });"""
    suite(project, tests)
    reporter = ("--reporter=junit", "--outputFile=junit.xml")
    result = project.run(VITEST, "run", *reporter, flags=["--budget", "0s"], status=3)
    assert len(result.failures) == 4
    assert signatures(result.report) == scanned_failures(detector, project.root / "junit.xml")
    check_same_errors(project, detector, "junit.xml")


def test_a_shuffled_suite_is_run_again_in_its_first_order(project):
    configure(project, sequence={"shuffle": True})
    body = "turn(order.push(n) + n); flake('once');"
    suite(project, f"const order = []; for (const n of 'abcdefgh') test(n, () => {{ {body} }});")
    assert "of the whole command" in project.run(VITEST).log
    assert len(list(project.counts.iterdir())) == len("abcdefgh") + 1


@pytest.mark.parametrize(
    ("first", "flags"), [(FLAKE, ["--bail=1"]), ("beforeAll(() => { flake('hook'); });", [])]
)
def test_a_flake_that_stops_the_rest_hides_no_failure(project, first, flags):
    suite(project, f"describe('g', () => {{ {first} test('later', () => check(0)); }});")
    result = project.run(VITEST, *flags, status=3)
    assert sorted(result.verdicts.values()) == [NEW_FLAKE, ("new", "keeps-failing")]


@pytest.mark.parametrize(
    ("text", "objection"),
    [
        ("import './nothing';", "1.test.mjs"),
        (
            "test('t', () => { Promise.reject(new Error('stray')); "
            "return new Promise((done) => setTimeout(done, 20)); });",
            "stray",
        ),
    ],
)
def test_an_error_beside_a_flake_is_red(project, text, objection):
    assert objection in suite(project, FLAKE, text).run(VITEST, status=3).objections
    assert project.turns("flake") == 1
