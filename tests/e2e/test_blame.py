import json

import pytest
from histories import OTHER_ERROR, TEST, Repository

SOURCE = "def test_other():\n    pass\n\n\ndef test_total():\n    assert total() == 3\n"


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path)


@pytest.fixture
def flaky(repo):
    return repo.runs("PPPPFPPPPPPPPFPPPPPP")


@pytest.fixture
def triage(detector, repo):
    """The blame of TEST (or None), its ground, and whether the gate passed."""

    def of(current, *flags, gate="new-failures"):
        flags = ["--current", current, "--fail-on", gate, "--format", "json", *flags]
        result = detector(repo.history, *flags, status=None)
        report = json.loads(result.stdout)
        assert result.returncode == (0 if report["gate"]["passed"] else 3)
        failure = next((one for one in report["failures"] if one["id"] == TEST), {})
        return failure.get("blame"), failure.get("ground"), report["gate"]["passed"]

    return of


def test_a_known_flake_is_excused(flaky, triage):
    assert triage(flaky.current()) == ("flaky", "known-flake", True)
    assert triage(flaky.current(pull=None)) == ("flaky", "known-flake", True)


def test_a_flake_with_another_error_or_variant_is_new(flaky, triage):
    flaky.runs("PPP", variant="windows")
    assert triage(flaky.current(OTHER_ERROR)) == ("new", "unknown-error", False)
    assert triage(flaky.current(variant="windows")) == ("new", "other-variant", False)


def test_a_pull_requests_own_failures_never_excuse_it(repo, triage):
    repo.runs("PPP").runs("FPFPFP", pull=99, commit="a1").runs("R", pull=99)
    assert triage(repo.current()) == ("new", "no-known-flake", False)


def test_a_check_that_many_pull_requests_break_excuses_nobody(repo, triage):
    for pull in range(1, 4):
        repo.runs("P").runs("FP", pull=pull)
    assert triage(repo.runs("P").current()) == ("new", "unproven", False)


def test_a_flake_that_keeps_failing_is_new(flaky, triage):
    flaky.runs("FFF", pull=99)
    assert triage(flaky.current()) == ("new", "beyond-known-rate", False)


def test_a_recovered_flake_excuses_nothing(flaky, triage):
    assert triage(flaky.wait(days=20).runs("PP").current())[0] == "new"


@pytest.mark.parametrize(("line", "blame"), [(1, "flaky"), (6, "new")])
def test_a_flake_is_not_excused_where_the_change_edits_it(flaky, triage, tmp_path, line, blame):
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/test_cart.py").write_text(SOURCE)
    diff = (
        f"--- a/tests/test_cart.py\n+++ b/tests/test_cart.py\n@@ -{line} +{line} @@\n-old\n+new\n"
    )
    (tmp_path / "change.diff").write_text(diff)
    assert triage(flaky.current(), "--diff", "change.diff")[0] == blame


def test_without_the_source_any_edit_of_the_file_counts(flaky, triage, tmp_path):
    (tmp_path / "change.diff").write_text("+++ b/tests/test_cart.py\n@@ -1,0 +2 @@\n+new\n")
    assert triage(flaky.current(), "--diff", "change.diff") == ("new", "test-edited", False)


def test_a_broken_base_excuses_only_proposed_changes(repo, triage):
    repo.runs("PPPFF")
    assert triage(repo.current()) == ("base", "failing-on-base", True)
    assert triage(repo.current(pull=None, branch="gh-readonly-queue/main/pr-9-abc"))[2]
    assert triage(repo.current(pull=None)) == ("base", "failing-on-base", False)
    assert triage(repo.current(OTHER_ERROR))[0] == "new"
    assert triage(repo.current(), "--base-branch", "release")[0] == "new"


def test_a_flake_that_is_now_broken_keeps_the_default_branch_red(flaky, triage):
    assert triage(flaky.runs("FFFF").current(pull=None)) == ("base", "failing-on-base", False)


def test_a_mended_base_excuses_nothing(repo, triage):
    assert triage(repo.runs("PFFFP").current())[0] == "new"


def test_a_mass_failure_never_passes(flaky, triage):
    flaky.runs("F", others=flaky.outage())
    assert triage(flaky.current(others=flaky.outage())) == ("mass", "shared-error", False)


def test_a_run_that_stopped_early_never_passes(flaky, triage):
    assert triage(flaky.current(only={TEST: "F"})) == ("flaky", "known-flake", False)
    all_but_one = dict(list(flaky.steady.items())[:-1])
    assert not triage(flaky.current(only=all_but_one | {TEST: "F"}))[2]
    assert triage(flaky.current(only={TEST: "F"} | all_but_one))[2]


def test_a_dead_shard_fails_the_gate_but_removed_tests_do_not(flaky, triage):
    half = flaky.current(only=dict(list(flaky.steady.items())[:20]))
    assert not triage(half)[2]
    assert triage(half, "--test-outcome", "success")[2]


def test_a_damaged_or_missing_report_never_passes(flaky, triage):
    current = flaky.current("P")
    assert triage(current)[2]
    (current / "more.xml").write_text('<testsuite><testcase name="cut')
    assert not triage(current)[2]
    assert not triage(current / "never-written.xml")[2]


@pytest.mark.parametrize("outcome", ["failure", "cancelled", "skipped"])
def test_the_test_steps_outcome_must_agree_with_the_reports(flaky, triage, outcome):
    assert not triage(flaky.current("P"), "--test-outcome", outcome)[2]
    assert triage(flaky.current("F"), "--test-outcome", outcome)[2] == (outcome == "failure")


def test_a_damaged_history_file_excuses_nothing(detector, flaky, triage):
    stored = flaky.history / "stored"
    detector("merge", flaky.history, "-o", stored)
    stored.write_bytes(stored.read_bytes()[:-20])
    assert triage(flaky.current()) == ("new", "unread-history", False)


def test_unquarantined_excuses_only_listed_tests_failing_in_a_known_way(
    detector, flaky, triage, tmp_path
):
    def passes(current, **entry):
        (tmp_path / "list.json").write_text(json.dumps({"version": 1, "tests": [entry]}))
        return triage(current, "--quarantine-list", "list.json", gate="unquarantined")[2]

    known = json.loads(detector(flaky.history, "--format", "json").stdout)["tests"][0]["signatures"]
    signatures = [known[0]["signature"]]
    assert passes(flaky.current(), id=TEST)
    assert passes(flaky.current(), id=TEST, signatures=signatures)
    assert not passes(flaky.current(), id="another::test")
    assert not passes(flaky.current(), id=TEST, variants=["windows"])
    assert not passes(flaky.current(OTHER_ERROR), id=TEST, signatures=signatures)
    assert not passes(flaky.runs("FFFF").current(), id=TEST, signatures=signatures)


def test_a_known_flake_does_not_cover_for_a_teardown_error(flaky, triage):
    report = flaky.current() / "junit.xml"
    teardown = '<error message="failed on teardown with KeyError"/>'
    report.write_text(report.read_text().replace("</testcase>", teardown + "</testcase>", 1))
    assert triage(report.parent) == ("new", "unknown-error", False)
