"""`reproduce`, `verify` and `hunt`, with real pytest."""

import json
import re
import signal
import subprocess
import sys

import pytest
from projects import Project

pytestmark = pytest.mark.once

PYTEST = (sys.executable, "-m", "pytest", "-q", "tests")
RESULTS = "flaky-detector-results"
SOURCE = "tests/test_it.py"
HEADER = """import os, pathlib, pytest, random, time
state = {}

def turn(name):
    file = pathlib.Path(os.environ["COUNTS"], name)
    with file.open("a") as counter:
        counter.write(".")
    return file.stat().st_size
"""
VICTIM = "def test_victim():\n    assert not state"
POLLUTER = """@pytest.mark.parametrize('name', ["it's $(a) b"])
def test_polluter(name):
    state['dirty'] = True"""
STEADY = "def test_steady():\n    pass"
VICTIM_ID = "tests.test_it::test_victim"
POLLUTER_ID = "tests.test_it::test_polluter[it's $(a) b]"


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})


def suite(project, *tests):
    return project.write({SOURCE: "\n\n".join([HEADER, *tests, ""])})


def scanned(detector, project, command, *arguments):
    output = detector(command, *arguments, "--format=json", cwd=project.root).stdout
    return json.loads(output)


def keep_run(project, number, *order):
    report = f"--junitxml=history/{number}/junit.xml"
    tests = [f"{SOURCE}::test_{name}" for name in order]
    subprocess.run([*PYTEST[:-1], report, *tests], cwd=project.root, env=project.env, check=False)
    run = {"id": str(number), "commit": "a" * 40, "branch": "main"}
    project.write({f"history/{number}/run.json": json.dumps(run)})


def test_from_a_polluter_to_a_proved_fix(project, detector):
    suite(project, VICTIM, STEADY, POLLUTER)
    found = project.reproduce(f"{SOURCE}::test_victim", *PYTEST)
    assert (found["id"], found["polluters"], found["needs"]) == (VICTIM_ID, [POLLUTER_ID], [])
    assert found["places"][POLLUTER_ID] == {"file": SOURCE, "line": 18}
    assert found["failures"] == found["runs"] and found["control"]["failures"] == 0
    assert project.paste(found["command"]) == 1

    (test,) = scanned(detector, project, "diagnose", RESULTS)["tests"]
    assert test["cause"] == "order-dependency"
    assert test["diagnosis"]["evidence"][0]["kind"] == "experiment"
    assert "A retry will not help" in test["diagnosis"]["advice"]

    assert project.verify("test_victim", *PYTEST, status=3)["failures"] == 1
    suite(project, "@pytest.mark.skip\n" + VICTIM, STEADY, POLLUTER)
    assert project.verify("test_victim", *PYTEST, status=3)["runs"] == 0
    suite(project, VICTIM, STEADY, POLLUTER + "\n    state.clear()")
    proof = project.verify("test_victim", *PYTEST)
    assert (proof["verified"], proof["failures"], proof["runs"]) == (True, 0, 20)


def test_a_victim_that_kills_its_process_through_a_retry_marker(project):
    dies = "@pytest.mark.flaky(reruns=2)\ndef test_victim():\n    if state: os._exit(7)"
    suite(project, POLLUTER, dies, STEADY)
    found = project.reproduce("test_victim", *PYTEST, "-p", "pytest_rerunfailures")
    assert found["polluters"] == [POLLUTER_ID] and project.paste(found["command"]) == 7
    assert project.verify("test_steady", *PYTEST, flags=["--budget", "0s"], status=3)["runs"] == 0


def test_verify_names_other_tests_that_fail(project):
    suite(project, STEADY, "def test_broken():\n    assert 0")
    words = {"verb": ("verify", "test_steady"), "flags": ["--budget", "0s"], "status": 3}
    assert re.search(r"Other tests failed .*::test_broken", project.run(*PYTEST, **words).log)


def test_a_retry_marker_hides_nothing_from_verify(project):
    suite(project, "@pytest.mark.flaky(reruns=2)\ndef test_it():\n    assert turn('it') != 3")
    proof = project.verify("test_it", *PYTEST, "-p", "pytest_rerunfailures", status=3)
    assert (proof["runs"], proof["runs_needed"], proof["rate_assumed"]) == (3, 135, True)


def test_a_recorded_error_and_its_order_are_what_is_looked_for(project, detector):
    other = "def test_other():\n    state['other'] = True"
    victim = "def test_victim():\n    assert 'other' not in state\n    assert not state"
    suite(project, other, victim, STEADY, POLLUTER)
    keep_run(project, 1, "polluter", "steady", "victim", "other")
    keep_run(project, 2, "victim", "polluter", "steady", "other")
    found = project.reproduce("test_victim", *PYTEST, flags=["--history", "history"])
    assert found["polluters"] == [POLLUTER_ID]
    assert "'other' not in" in found["other_errors"][0]["message"]

    (test,) = scanned(detector, project, "scan", "history", RESULTS)["tests"]
    assert (test["rate"]["failures"], test["rate"]["executions"]) == (1, 2)


def test_a_time_zone_goes_into_the_command(project):
    suite(project, "def test_it():\n    assert 'Pago' not in os.environ.get('TZ', '')")
    found = project.reproduce("test_it", *PYTEST)
    assert found["condition"] == "time zone: TZ=Pacific/Pago_Pago, alone"
    assert project.paste(found["command"]) == 1


def test_a_file_that_pollutes_as_it_is_imported_is_told_from_its_tests(project):
    suite(project, "def test_victim():\n    assert 'DIRTY' not in os.environ")
    project.write({"tests/test_later.py": f"import os\nos.environ['DIRTY'] = '1'\n{STEADY}\n"})
    found = project.reproduce("test_victim", *PYTEST)
    assert found["condition"].startswith("order: after importing the file of tests.test_later::")


def test_a_condition_of_stress_is_remembered_for_verify(project):
    suite(project, "def test_it():\n    assert 'PYTEST_XDIST_WORKER' not in os.environ")
    command = (*PYTEST, "-p", "xdist")
    assert project.reproduce("test_it", *command)["condition"].startswith("parallel workers")
    assert project.verify("test_it", *command, status=3)["failures"] == 1


def test_what_cannot_be_done_is_said(project):
    suite(project, STEADY, VICTIM)
    short = ["--budget", "1s"]
    found = project.reproduce("test_steady", *PYTEST, flags=short, status=3)
    assert (found["reproduced"], found["condition"], found["command"]) == (False, None, None)
    assert found["tried"][0]["rate_ruled_out"] > 0
    assert not project.verify("test_steady", *PYTEST, flags=short, status=3)["verified"]

    def error(*verb, status=1, flags=()):
        return project.run(*PYTEST, verb=verb, flags=flags, status=status).log

    assert "2 tests match 'test_'" in error("reproduce", "test_")
    assert "ran no test that matches" in error("verify", "test_typo")
    assert "K/N" in error("hunt", flags=["--shard", "3/2"], status=2)
    assert "--condition is not" in error("verify", "x", flags=["--condition", "{"], status=2)
    suite(project, "import no_such_module")
    assert "must run its tests first" in error("hunt")


def test_a_hunt_can_be_stopped_and_its_findings_quarantine_but_excuse_nothing(project, detector):
    suite(project, VICTIM, "def test_broken():\n    assert False", POLLUTER)
    project.write({"requirements.txt": "pytest-rerunfailures\n"})
    with project.start(*PYTEST, verb=("hunt",), flags=["--shard", "1/2"]) as process:
        assert any(f"{VICTIM_ID} was made to fail (order" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        report = json.loads(process.communicate()[0])
    assert process.returncode == 130
    (test,) = report["tests"]
    assert (test["id"], test["status"], test["rate"]["executions"]) == (VICTIM_ID, "flaky", 0)
    assert test["condition"].startswith(f"order: after {POLLUTER_ID}")
    assert [one["id"] for one in report["always_failing"]] == ["tests.test_it::test_broken"]

    keep_run(project, 1, "polluter", "victim")
    (failure,) = scanned(detector, project, "scan", RESULTS, "--current", "history")["failures"]
    assert failure["blame"] == "new"

    body = scanned(detector, project, "scan", RESULTS, "--dry-run-pr")["quarantine"]["body"]
    assert "Cause, shown by experiment" in body and "A retry will not help" in body
    assert test["reproduction"]["command"] in body
    detector(RESULTS, "--apply", cwd=project.root)
    listed = json.loads((project.root / ".github/flaky-quarantine.json").read_text())
    assert [entry["id"] for entry in listed["tests"]] == [VICTIM_ID]


@pytest.mark.parametrize(
    ("factor", "is_stressed"),
    [
        ("short-pauses", "woken"),
        ("low-priority", "os.nice(0) == 19"),
        ("umask", "os.umask(0) == 63"),
    ],
)
def test_a_wrapper_reaches_the_test(project, factor, is_stressed):
    test = f"""def test_it():
    import signal
    woken = []
    signal.signal(signal.SIGCONT, lambda *_: woken.append(1))
    time.sleep(0.3)
    assert not ({is_stressed})"""
    suite(project, test)
    condition = {"company": "alone", "factor": factor, "value": "077"}
    flags = ["--condition", json.dumps(condition), "--budget", "60s"]
    assert project.verify("test_it", *PYTEST, flags=flags, status=3)["failures"] == 1
