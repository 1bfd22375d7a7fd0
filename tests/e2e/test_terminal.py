"""What a person reads in a terminal or a log: help, re-runs, errors and explanations."""

import json
import os
import pty
import re
import subprocess
import sys

import pytest
from conftest import BINARY
from projects import Project
from shell_runner import COMMAND, RUNNER, SELECTING, having

PYTEST = (sys.executable, "-m", "pytest", "-q")
GO_LOG = """=== RUN   TestSum/two
    sum_test.go:9: wrong sum
        have: 3
        want: 4
--- FAIL: TestSum/two (0.00s)
"""


@pytest.fixture
def project(tmp_path):
    env = {"CLASS": "c", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return Project(tmp_path, env).write({"runner.sh": RUNNER})


def printed(project, *arguments, status=0, env=None):
    done = subprocess.run(
        [BINARY, *arguments],
        cwd=project.root,
        env=project.env | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert done.returncode == status, done.stdout
    return done.stdout


def test_the_help_fits_one_screen_and_each_commands_leads_with_an_example(detector, tmp_path):
    lines = detector("--help").stdout.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80
    assert detector("help").stdout.splitlines() == lines
    (tmp_path / "run").mkdir()
    assert detector("help", "run").stdout == detector("run", "--help").stdout
    assert (
        "Example: flaky-detector run -- pytest" in detector("help", "run").stdout.splitlines()[:3]
    )


@pytest.mark.parametrize("words", [["reprodce"], ["help", "reprodce"], ["repro", "t", "--", "x"]])
def test_a_mistyped_command_gets_the_nearest(detector, words):
    assert "Did you mean 'reproduce'?" in detector(*words, status=2).stderr


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        (("run", "--budgt=1s", "--", "pytest"), "Did you mean '--budget'?"),
        (("run", "pytest", "-q"), "Put '--' before your test command."),
    ],
)
def test_a_wrong_option_gets_a_hint(detector, words, hint):
    assert hint in detector(*words, status=2).stderr


def test_pytests_colour_codes_are_not_shown(detector, tmp_path):
    failure = '<failure message="assert 1 == 2&#10;#x1B[91m- 2#x1B[39;49;00m"/>'
    report = f'<testsuite><testcase classname="c" name="t">{failure}</testcase></testsuite>'
    (tmp_path / "junit.xml").write_text(report)
    output = detector("scan", "junit.xml", "--current", "junit.xml").stdout
    assert re.search(r"assert 1 == 2\n +- 2\n", output) and "#x" not in output
    assert "#x" not in detector("inspect", "junit.xml", "--format", "json").stdout


def test_re_runs_are_a_few_lines_that_name_what_failed_and_fold_in_a_workflow(project):
    having(project, total="F")
    env = {"GITHUB_ACTIONS": "true"}
    log = printed(project, "run", *SELECTING, "--", *COMMAND, status=3, env=env)
    [folded] = re.findall(r"(?s)::group::Re-runs\n(.*)::endgroup::", log)
    assert len(folded.splitlines()) <= 3
    assert re.match(r"Re-runs of 1 test alone: (\d+) of \1 failed .*: c::total\n", folded)


def test_on_a_terminal_re_runs_leave_no_line(project):
    having(project, t="FP")
    screen, terminal = pty.openpty()
    command = [BINARY, "run", *SELECTING, "--", *COMMAND]
    with subprocess.Popen(
        command, cwd=project.root, env=project.env, stdout=subprocess.DEVNULL, stderr=terminal
    ):
        os.close(terminal)
        shown = b""
        with pytest.raises(OSError):  # Linux ends a terminal's output with an error.
            while True:
                shown += os.read(screen, 4096)
    assert b"Re-runs of 1 test alone" in shown
    assert not re.search(rb"Re-runs[^\r]*\r\n", shown)


def test_a_go_error_keeps_its_lines_and_is_listed_once(detector, tmp_path):
    events = [{"Action": "run", "Test": name} for name in ("TestSum", "TestSum/two")]
    events += [
        {"Action": "output", "Test": "TestSum/two", "Output": line}
        for line in GO_LOG.splitlines(keepends=True)
    ]
    events += [{"Action": "fail", "Test": name} for name in ("TestSum/two", "TestSum")]
    events.append({"Action": "fail"})
    text = "".join(json.dumps(event | {"Package": "m"}) + "\n" for event in events)
    (tmp_path / "go.json").write_text(text)
    output = detector("scan", "go.json", "--current", "go.json").stdout
    assert re.search(r"wrong sum\n +have: 3\n +want: 4\n", output)
    assert len(re.findall(r"\] m::TestSum", output)) == 1


def test_explain_tells_why_run_blamed_a_test(project):
    having(project, total="P").commit().commit(branch="change")
    having(project, total="F").run(*COMMAND, flags=SELECTING, status=3)
    assert "runs here, and 0 of 5 on " in printed(project, "explain", "total")


@pytest.mark.once
def test_a_test_that_fails_only_under_stress_is_explained_and_diagnosed_by_its_name(project):
    test = "import os\ndef test_it():\n    assert 'PYTEST_XDIST_WORKER' not in os.environ\n"
    project.write({"test_a.py": test}).reproduce("test_it", *PYTEST, "-p", "xdist")
    for verb in ("explain", "diagnose"):
        assert "parallel workers" in printed(project, verb, "test_it")


@pytest.mark.once
def test_only_a_test_that_was_seen_to_fail_is_called_fixed(project):
    tests = "CART = []\ndef test_it():\n    CART.append(1)\n    assert CART == [1]\n"
    project.commit({"test_a.py": tests, ".gitignore": "__pycache__"})
    unseen = project.verify("test_it", *PYTEST, flags=["--budget", "2s"], status=3)
    assert unseen["failures"] == 0 and unseen["summary"].startswith("not proved")

    project.reproduce("test_it", *PYTEST)
    assert " is flaky." in printed(project, "explain", "test_it")
    project.write({"test_a.py": tests + "    CART.clear()\n"}).verify("test_it", *PYTEST)
    assert " is fixed: 0 failures in 20 runs" in printed(project, "explain", "test_it")
