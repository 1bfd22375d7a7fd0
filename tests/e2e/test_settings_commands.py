"""The settings file on the command line."""

import json
import sys

import pytest
from fake_model import KEY, FakeModel
from projects import Project
from shop import FLAKE, junit
from stories import diff

SETTINGS = ".github/flaky-detector.toml"
FLAKES_ONCE = """import os, pathlib
def test_a():
    seen = pathlib.Path(os.environ["COUNTS"], "a")
    first = not seen.exists()
    seen.touch()
    assert not first
"""
PYTEST = (sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider")


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path, {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    for number, letter in enumerate("PFPPFPPFPP"):
        made.write({f"../history/{number}.xml": junit(FLAKE if letter == "F" else {})})
    return made.write({"test_a.py": FLAKES_ONCE, "../now.xml": junit(FLAKE)})


@pytest.fixture
def scan(detector, project):
    def run(*flags, **options):
        return detector("scan", "../history", "--format=json", *flags, cwd=project.root, **options)

    return run


def test_flags_override_the_file_and_another_file_replaces_it(project, scan):
    text = 'rule = "flips"\nmin-flips = 50\nfail-on = "unquarantined"\nlink-issues = true\n'
    project.write({SETTINGS: text, "other.toml": 'rule = "flips"'})

    def finds_the_flake(*flags):
        tests = json.loads(scan("--no-link-issues", *flags).stdout)["tests"]
        return any(test["status"] == "flaky" for test in tests)

    assert not finds_the_flake()
    assert finds_the_flake("--min-flips", 3)
    assert finds_the_flake("--settings", "other.toml")
    assert finds_the_flake("--settings", "none")


@pytest.mark.parametrize("command", ["scan", "inspect", "classify", "mine", "evaluate", "diagnose"])
def test_every_command_checks_every_line(detector, project, command):
    project.write({SETTINGS: "\nretires = 1\nrule = 'flip'\n"})
    log = detector(command, "../now.xml", cwd=project.root, status=2).stderr
    assert f"{SETTINGS}:2: There is no setting 'retires'" in log and f"{SETTINGS}:3: " in log


def test_from_a_folder_below_the_root_it_says_that_the_file_is_not_read(detector, project):
    project.commit({SETTINGS: 'default-branch = "trunk"', "web/a.xml": junit()})
    assert "--repo-root" in detector("a.xml", cwd=project.root / "web").stderr
    report = detector("a.xml", "--repo-root=..", "--format=json", cwd=project.root / "web").stdout
    assert json.loads(report)["default_branch"] == "trunk"


def test_scan_judges_by_the_base_commits_file(project, scan):
    project.commit({SETTINGS: 'fail-on = "unquarantined"'})
    project.commit({SETTINGS: 'fail-on = "never"'}, branch="change")
    assert "once it is merged" in scan("--current", "../now.xml", status=3).stderr
    scan("--current", "../now.xml", "--settings", SETTINGS)
    scan("--current", "../now.xml", env={"GITHUB_EVENT_NAME": "push"}, status=3)
    (project.root / SETTINGS).unlink()
    scan("--current", "../now.xml", status=3)


def test_with_no_clone_a_diff_that_edits_the_file_is_excused_nothing(project, scan):
    project.write({SETTINGS: 'fail-on = "never"', "../a.diff": diff(SETTINGS, "a", "b")})
    scan("--current", "../now.xml")
    result = scan("--current", "../now.xml", "--diff", "../a.diff", status=3)
    assert SETTINGS in " ".join(json.loads(result.stdout)["gate"]["objections"])


def test_run_judges_by_the_base_commits_file_and_a_broken_one_can_be_mended(project):
    project.commit().commit({SETTINGS: 'fail-on = "unquarantined"'})
    project.commit({SETTINGS: ""}, branch="change")
    assert "not quarantined" in project.run(*PYTEST, status=3).objections

    project.commit({SETTINGS: "retires = 1"}).commit({SETTINGS: "retries = 1"}, branch="mend")
    project.forget_counts()
    assert SETTINGS in project.run(*PYTEST, flags=["--base", "change"], status=3).objections
    project.run(*PYTEST, flags=["--base", "change"])


def test_the_files_reports_leave_a_recognised_runner_alone_and_its_history_grows(project):
    text = 'reports = ["out/*.dat"]\nhistory = ["flaky-detector-results"]\n'
    project.commit().commit({SETTINGS: text})
    assert list(project.run(*PYTEST).verdicts.values()) == [("flaky", "new-flake")]
    assert project.run("sh", "-c", "mkdir out; cp ../history/0.xml out/a.dat").report["runs"] == 2


def test_a_change_cannot_give_the_tests_a_token(project):
    command = ("sh", "-c", 'cp ../history/0.xml junit.xml; echo "got [$GH_TOKEN]"')
    project.commit().commit({SETTINGS: 'pass-env = ["GH_TOKEN"]'}, branch="change")
    assert "got []" in project.run(*command, env={"GH_TOKEN": "abc"}).log
    project.commit(branch="next")
    merged = project.run(*command, flags=["--base", "change"], env={"GH_TOKEN": "abc"})
    assert "got [abc]" in merged.log


def test_only_the_base_names_a_model_and_its_server_gets_no_key(detector, project):
    with FakeModel() as model:
        project.commit().write({SETTINGS: f'llm-model = "tiny"\nllm-base-url = "{model.url}"\n'})

        def log(env):
            return detector("classify", "test_a.py", cwd=project.root, env=env, status=None).stderr

        assert "are ignored" in log({"OPENAI_API_KEY": KEY}) and model.requests == []
        project.commit()
        assert "Incorrect API key provided: None" in log({"OPENAI_API_KEY": KEY})
        assert "no chat reply is scripted" in log(model.env)
