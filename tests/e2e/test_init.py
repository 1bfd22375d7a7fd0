"""`init`: what it prints and writes, and that its workflows work."""

import json
import re
import shutil
import subprocess

import pytest
import yaml
from conftest import ROOT, needs
from fake_github import RUN_ACTION
from projects import write
from runnable_shop import FILES, WRONG_TOTAL
from shop import SOURCE_PATH, junit
from test_workflows_act import Act

SETTINGS = ".github/flaky-detector.toml"
TESTS = ".github/workflows/flaky-tests.yml"
QUARANTINE = ".github/workflows/flaky-quarantine.yml"
CI = ".github/workflows/ci.yml"
WORKFLOW = """
on: [push, pull_request]
permissions: {id-token: write, issues: write}
env: {GH_TOKEN: "${{ github.token }}"}
defaults: {run: {working-directory: api}}
jobs:
  test:
    runs-on: ${{ matrix.os }}
    concurrency: tests
    timeout-minutes: 10
    services: {db: {image: postgres}}
    strategy:
      matrix:
        os: [windows-latest, ubuntu-latest]
        go: [beta, "1.20"]
        include: [{os: macos-latest, go: "1.20", flags: -short}]
    steps:
      - uses: actions/checkout@v5
      - run: go generate ./...
      - id: tests
        shell: bash
        env: {TZ: Asia/Tokyo}
        run: |
          go version
          go test -race ${{ matrix.flags }} ./... # All: of them
      - run: ./publish
  wheel:
    needs: test
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v5
      - run: tox --installpkg dist/*.whl
"""
PROJECTS = {
    "py/pyproject.toml": "[project.optional-dependencies]\ntest = []\n",
    "py/test_a.py": "def test_a(): pass",
    "go/go.mod": "module a",
    "go/a_test.go": "",
    "Go/go.mod": "module b",
    "Go/a_test.go": "",
    **{
        f"{folder}/{name}": '{"scripts": {"test": "node --test"}}'
        for folder in ("no", "a b: #c", "1.10", "ünï")
        for name in ("package.json", "a.test.js")
    },
    "maven/pom.xml": "",
    "maven/src/test/java/ATest.java": "",
    "rust/Cargo.toml": "[package]",
    "rust/src/lib.rs": "#[test]",
    "ruby/Gemfile": "",
    "ruby/spec/a_spec.rb": "",
    "php/composer.json": "",
    "php/phpunit.xml": "",
    "c/CMakeLists.txt": "enable_testing()",
}


def written_workflows(folder):
    """The tests' and the weekly one, once actionlint has accepted them."""
    files = (folder / TESTS, folder / QUARANTINE)
    workflows = [yaml.safe_load(file.read_text()) for file in files]
    (folder / ".git").mkdir()
    shutil.copytree(RUN_ACTION.parent, folder / "run")
    for file in files:
        file.write_text(file.read_text().replace("a/b/run@v1", "./run"))
    subprocess.run([needs("actionlint"), "-shellcheck=", *files], cwd=folder, check=True)
    return workflows


def test_it_wraps_the_command_that_a_workflow_runs(detector, tmp_path):
    write(tmp_path, PROJECTS | {CI: WORKFLOW})
    result = detector("init", "--write", "--action", "a/b")
    assert (tmp_path / CI).read_text() == WORKFLOW
    tests, weekly = written_workflows(tmp_path)
    [job], weekly_job = tests["jobs"].values(), weekly["jobs"]["quarantine"]
    step = {
        "id": "tests",
        "env": {"TZ": "Asia/Tokyo"},
        "uses": "a/b/run@v1",
        "with": {
            "command": "go version\ngo test -race ${{ matrix.flags }} ./... # All: of them",
            "shell": "bash",
            "working-directory": "api",
            "setup": "go generate ./...",
            "pass-env": "GH_TOKEN",
        },
    }
    assert job["strategy"] == yaml.safe_load(WORKFLOW)["jobs"]["test"]["strategy"]
    [leg] = weekly_job["strategy"]["matrix"]["include"]
    assert (leg["os"], leg["go"]) == ("ubuntu-latest", "1.20")
    for one in (job, weekly_job):
        assert one["steps"][1:] == [{"run": "go generate ./..."}, step]
        assert one["services"] and one["timeout-minutes"] == 80 and "concurrency" not in one
    assert job["permissions"] == tests["permissions"] | {"id-token": "write"}
    assert weekly_job["permissions"]["contents"] == "write"
    assert weekly_job["steps"][0]["with"] == {"persist-credentials": False}

    assert "No workflow was generated for the job wheel" in result.stderr
    [pasted] = yaml.safe_load(result.stdout.split("<==")[1])["steps"]
    assert pasted["with"]["command"] == "tox --installpkg dist/*.whl"


def test_without_a_workflow_each_project_gets_a_job(detector, tmp_path):
    write(tmp_path, PROJECTS)
    detector("init", "--write", "--action", "a/b", "--default-branch", "1.x")
    tests, _ = written_workflows(tmp_path)
    assert tests[True]["push"]["branches"] == ["1.x"]
    folders = {job["steps"][-1]["with"]["working-directory"] for job in tests["jobs"].values()}
    assert folders == {path.split("/")[0] for path in PROJECTS}


def test_it_prints_what_it_would_write_and_overwrites_nothing(detector, tmp_path):
    write(tmp_path, FILES)
    printed = detector("init")
    assert "Replace OWNER" in printed.stderr and not (tmp_path / ".github").exists()

    write(tmp_path, {QUARANTINE: "mine"})
    (tmp_path / TESTS).symlink_to("elsewhere")
    assert detector("init", "--write").stdout.count("as it is") == 2
    assert (tmp_path / QUARANTINE).read_text() == "mine" and not (tmp_path / TESTS).exists()
    assert (tmp_path / SETTINGS).read_text() in printed.stdout


def test_its_settings_are_valid_with_every_suggestion_taken(detector, tmp_path):
    write(tmp_path, {"spec/a_spec.rb": "", "junit.xml": junit()})
    detector("init", "--write", "--default-branch", "trunk")
    text = re.sub(r"^# ([a-z-]+ = )", r"\1", (tmp_path / SETTINGS).read_text(), flags=re.M)
    (tmp_path / SETTINGS).write_text(text)
    log = detector("scan", "junit.xml").stderr
    assert all(key in log for key in ("default-branch", "tests-root", "retries", "labels"))


def test_it_adds_no_second_workflow_beside_one_of_ours(detector, tmp_path):
    example = (ROOT / "examples" / "workflows" / "run.yml").read_text()
    write(tmp_path, FILES | {".github/workflows/ci.yml": example.replace("OWNER", "acme")})
    assert "ci.yml already" in detector("init", "--write").stdout
    assert not (tmp_path / TESTS).exists()
    step = yaml.safe_load((tmp_path / QUARANTINE).read_text())["jobs"]["quarantine"]["steps"][-1]
    assert step == {"uses": "acme/flaky-detector/run@v1", "with": {"command": "pytest"}}


def test_with_no_evidence_the_command_is_left_to_fill_in(detector, tmp_path):
    write(tmp_path, {"test_a.py": "class A(TestCase):\n    def test_a(self): pass"})
    assert "command: YOUR-TEST-COMMAND" in detector("init", "--write").stdout
    assert not (tmp_path / TESTS).exists()


def test_with_a_bad_action_nothing_is_written(detector, tmp_path):
    write(tmp_path, FILES)
    assert "OWNER/REPO" in detector("init", "--write", "--action", "a b", status=2).stderr
    assert not (tmp_path / ".github").exists()


def test_a_folder_named_init_is_still_an_input(detector, tmp_path):
    write(tmp_path, FILES | {"init/main.c": ""})
    assert "The command is 'init --'" in detector("init", status=1).stderr
    write(tmp_path, {"init/junit.xml": junit()})
    assert json.loads(detector("init", "--format", "json").stdout)["runs"] == 1
    assert "pytest" in detector("init", "--").stdout
    assert "Wrote" in detector("init", "--write").stdout


@pytest.mark.once
def test_its_workflows_excuse_a_flake_catch_a_bug_and_quarantine(detector, github, tmp_path):
    act, clone = Act(github, tmp_path), tmp_path / "clone"
    write(clone, FILES)
    detector("init", "--write", cwd=clone)
    settings = (clone / SETTINGS).read_text().replace("# retries = 2", "retries = 4")
    github.push({SETTINGS: settings})
    for _ in range(2):
        assert act.passes(clone / TESTS, github.add_run("push"), timeouts=1)
    pull = github.add_pull(files=WRONG_TOTAL)
    assert not act.passes(clone / TESTS, github.add_run("pull_request", pull=pull))
    assert "test_total" in act.comment
    # Or else it would search for minutes for what makes the test fail.
    (clone / QUARANTINE).write_text((clone / QUARANTINE).read_text() + "          budget: 2s\n")
    assert act.passes(clone / QUARANTINE, github.add_run("schedule"))
    assert b"flaky(reruns=4)" in github.git.read("flaky-quarantine", SOURCE_PATH)
