"""The settings file in the Action: whose version counts, and what a bad one costs."""

import pytest
from shop import BUG, FLAKE, SOURCE_PATH, junit

SETTINGS = ".github/flaky-detector.toml"
FAILED = {"test-outcome": "failure"}
PASSED = {"test-outcome": "success"}
GATE = 'fail-on = "new-failures"\n'


def merge(shop, text):
    shop.github.push({SETTINGS: text})
    shop.runner.write({SETTINGS: text})


def change(shop, text=None, **fields):
    """A pull request's run, with its version of the file checked out."""
    files = None if text is None else {SETTINGS: text}
    shop.runner.write(files or {})
    branch = f"feature-{len(shop.github.pulls)}"
    return shop.pull_run(shop.github.add_pull(branch, files, **fields))


def objections(step):
    return " ".join(step.report["gate"]["objections"])


def test_the_file_costs_one_request_and_an_input_overrides_it_even_with_the_default(shop, github):
    merge(shop, '\ufeffcomment = "always"\r\n')
    shop.step(change(shop), inputs={"comment": "auto"})
    assert github.comments == []
    step = shop.step(change(shop))
    assert len(github.comments) == 1
    assert sum(SETTINGS in str(request) for request in step.api_requests) == 1
    assert step.report["warnings"] == []


def test_a_change_is_judged_by_the_bases_file_and_told_so(shop):
    merge(shop, 'fail-on = "unquarantined"\n')
    shop.add_past()
    step = shop.step(change(shop, 'fail-on = "never"\n'), FLAKE, FAILED, status=3)
    assert "not quarantined" in objections(step)
    assert "takes effect once it is merged" in step.summary


def test_a_stacked_change_is_judged_by_the_branch_that_it_goes_to(shop, github):
    github.push({SETTINGS: 'comment = "always"'}, github.add_pull("release").branch)
    shop.step(change(shop, base="release"))
    assert len(github.comments) == 1


def test_a_change_learns_the_line_on_which_its_version_is_invalid(shop):
    shop.add_past()
    merge(shop, GATE)
    step = shop.step(change(shop, GATE + "retires = 3\n"), FLAKE, FAILED)
    [marked] = [one for one in step.annotations if one.properties.get("file") == SETTINGS]
    assert marked.properties["line"] == "2" and "Did you mean 'retries'?" in marked.message
    assert "settings are invalid" in step.summary


@pytest.mark.parametrize("broken", ['fail_on = "new-failures"\n', 'fail-on = "new-failures\n'])
def test_a_broken_base_excuses_nothing_and_can_be_mended(shop, broken):
    shop.add_past()
    merge(shop, broken)
    step = shop.step(change(shop), FLAKE, FAILED, status=3)
    assert SETTINGS in objections(step) and "Line 1" in step.log
    assert "is valid" in shop.step(change(shop, GATE), inputs=PASSED).log
    shop.step(change(shop, 'fail-on = "never"\n'), BUG, FAILED, status=3)


def test_a_file_that_cannot_be_fetched_excuses_nothing_and_drops_no_run(shop, github):
    merge(shop, GATE + "keep-days = 400\n")
    shop.add_past()
    assert shop.step(github.add_run("push"), FLAKE, FAILED).report["runs"] == 11
    for _ in range(3):
        github.advance(days=40)
        shop.step(github.add_run("push"), inputs=PASSED)
    github.fail(500, times=99, match="flaky-detector.toml")
    step = shop.step(github.add_run("push"), FLAKE, FAILED, status=3)
    assert SETTINGS in objections(step) and step.report["runs"] == 15


def test_nothing_is_quarantined_on_settings_that_are_invalid(shop, github):
    shop.add_past()
    merge(shop, 'exlude = ["*login"]\n')
    step = shop.runner.step(github.add_run("schedule"), status=1)
    assert "Did you mean 'exclude'?" in step.log and not github.pulls

    merge(shop, GATE + "retries = 5\n")
    shop.runner.step(github.add_run("schedule"))
    assert b"reruns=5" in github.git.read("flaky-quarantine", SOURCE_PATH)


def test_the_files_gate_excuses_nothing_in_a_step_that_lacks_the_tests_outcome(shop):
    shop.add_past()
    merge(shop, GATE)
    assert "has no test-outcome" in shop.step(change(shop), FLAKE, status=3).log
    shop.step(change(shop), FLAKE, {"fail-on": "never"})


def test_a_change_that_moves_its_reports_passes_only_without_failures(shop):
    shop.add_past()
    merge(shop, GATE + 'reports = ["old/*.xml"]\n')
    moved = GATE + 'reports = ["junit.xml"]\n'
    shop.step(change(shop, moved), inputs=PASSED)
    assert SETTINGS in objections(shop.step(change(shop, moved), FLAKE, FAILED, status=3))


def test_a_change_cannot_hide_a_report_that_the_bases_settings_find(shop):
    merge(shop, GATE)
    shop.runner.write({"passing.dat": junit()})
    step = shop.step(change(shop, GATE + 'reports = ["passing.dat"]\n'), BUG, PASSED, status=3)
    assert "test_total" in objections(step)


def test_a_key_does_not_go_to_openai_because_the_models_address_was_lost(shop, github):
    merge(shop, 'llm-model = "tiny"\nllm_base_url = "https://models.invalid/v1"\n')
    log = shop.step(github.add_run("push"), inputs={"llm-api-key": "for-our-own-server"}).log
    assert "No model is asked" in log and "went to the model" not in log
