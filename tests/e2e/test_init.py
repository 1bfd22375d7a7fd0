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


def package(folder, runner):
    manifest = {"scripts": {"test": runner}}
    return {f"{folder}/package.json": json.dumps(manifest), f"{folder}/a.test.js": ""}


EVERY_RUNNER = {
    "py/pyproject.toml": "[project.optional-dependencies]\ntest = []\n",
    "py/test_a.py": "def test_a(): pass",
    "go/go.mod": "module a",
    "go/a_test.go": "",
    "Go/go.mod": "module b\ntool gotest.tools/gotestsum",
    "Go/a_test.go": "",
    **package("no", "jest"),
    **package("a b: #c", "vitest"),
    **package("1.10", "mocha"),
    **package("ünï", "playwright test"),
    "maven/pom.xml": "<java.version>21</java.version>",
    "maven/src/test/java/ATest.java": "",
    "gradle/build.gradle": "",
    "gradle/src/test/java/ATest.java": "",
    "rust/Cargo.toml": "[package]",
    "rust/src/lib.rs": "#[test]",
    "ruby/Gemfile": "",
    "ruby/spec/a_spec.rb": "",
    "c/CMakeLists.txt": "enable_testing()",
}


def test_every_runner_gets_a_job_that_actionlint_accepts(detector, tmp_path):
    write(tmp_path, EVERY_RUNNER)
    found = detector("init", "--write", "--action", "a/b", "--default-branch", "1.x").stderr
    listed = json.loads(detector("action", "--list-run-inputs").stdout)
    [runners] = [item["choices"] for item in listed if item["name"] == "runner"]
    assert sorted(re.findall(r"Found (\w+)", found)) == sorted(runners)

    workflow = yaml.safe_load((tmp_path / TESTS).read_text())
    assert workflow[True]["push"]["branches"] == ["1.x"]
    folders = {job["steps"][-1]["with"]["working-directory"] for job in workflow["jobs"].values()}
    assert folders == {path.split("/")[0] for path in EVERY_RUNNER}

    (tmp_path / ".git").mkdir()
    shutil.copytree(RUN_ACTION.parent, tmp_path / "run")
    for file in (tmp_path / TESTS, tmp_path / QUARANTINE):
        file.write_text(file.read_text().replace("a/b/run@v1", "./run"))
    subprocess.run([needs("actionlint")], cwd=tmp_path, check=True)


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
    assert "acme/flaky-detector/run@v1" in (tmp_path / QUARANTINE).read_text()


def test_without_tests_or_with_a_bad_action_nothing_is_written(detector, tmp_path):
    assert "No tests of a known runner" in detector("init", "--write", status=1).stderr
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
    assert act.passes(clone / QUARANTINE, github.add_run("schedule"))
    assert b"flaky(reruns=4)" in github.git.read("flaky-quarantine", SOURCE_PATH)
