import itertools
import json
import random
import shutil
from datetime import timedelta

import pytest
from histories import ERROR, OTHER_ERROR, START, TEST, Repository, junit


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path)


@pytest.fixture
def verdict(detector, repo):
    def of(*flags):
        tests = json.loads(detector(repo.history, "--format", "json", "--all", *flags).stdout)[
            "tests"
        ]
        found = next(test for test in tests if test["id"] == TEST)
        return found | {"kinds": {reason["kind"] for reason in found["reasons"]}}

    return of


def write_plain_runs(folder, patterns, days):
    """Bare reports with a timestamp and nothing else, as the Python tool takes them."""
    for run, day in enumerate(days):
        outcomes = {test: pattern[run] for test, pattern in patterns.items() if pattern[run] != "-"}
        report = junit(outcomes | {"a::steady": "P"}, START + timedelta(days=day))
        (folder / f"run-{run}.xml").write_text(report)


def test_text_is_the_python_tools(detector, repo):
    patterns = {"a::late": "PPFPF", "a::often": "FPFPF", "a::dead": "FFFFF", "a::too": "PFPFP"}
    write_plain_runs(repo.history, patterns, range(5))
    block = (
        "  - {}\n      {} outcome flips across 5 runs within a 14-day window\n      pattern: {}\n\n"
    )
    expected = (
        "Scanned 25 test executions across 5 CI runs.\n\nDetected 3 flaky test(s):\n\n"
        + block.format("a::often", 4, "F P F P F")
        + block.format("a::too", 4, "P F P F P")
        + block.format("a::late", 3, "P P F P F")
    )
    assert detector(repo.history).stdout == expected
    assert detector("scan", repo.history, "--rule", "flips").stdout == expected
    assert detector(repo.history, "--min-flips", 5).stdout.endswith("\nNo flaky tests detected.\n")


def test_exit_statuses(detector, repo):
    assert detector("nowhere", status=1).stderr == "Input not found: nowhere\n"
    assert "No test runs parsed." in detector(repo.history, status=1).stderr
    for flags in (["--min-flips", "0"], ["--rule", "luck"], ["--fail-on", "new-failures"], ["-z"]):
        detector(repo.history, *flags, status=2)
    detector(status=2)


def slow_flip_window(outcomes, window):
    best = (0, None)
    for start, (first_day, _) in enumerate(outcomes):
        inside = "".join(letter for day, letter in outcomes[start:] if day - first_day <= window)
        flips = [at for at, pair in enumerate(itertools.pairwise(inside)) if pair[0] != pair[1]]
        if len(flips) > best[0]:
            best = (len(flips), inside[: flips[-1] + 2])
    return best


@pytest.mark.parametrize("seed", range(3))
def test_flip_window_agrees_with_trying_every_window(detector, repo, seed):
    rng = random.Random(seed)
    days = list(itertools.accumulate(rng.choice([0.25, 1, 1, 3, 8]) for _ in range(150)))
    patterns = {
        f"a::t{test}": rng.choices("PFS-", [1, rng.random(), 0.2, 0.2], k=len(days))
        for test in range(30)
    }
    write_plain_runs(repo.history, patterns, days)
    flags = ["--format", "json", "--all", "--rule", "flips", "--window-days", 7]
    found = {
        test["id"]: test for test in json.loads(detector(repo.history, *flags).stdout)["tests"]
    }
    for test, pattern in patterns.items():
        ran = [(day, letter) for day, letter in zip(days, pattern, strict=True) if letter in "PF"]
        flips, shown = slow_flip_window(ran, 7)
        assert (found[test]["flips"], found[test]["violation"]) == (flips, flips >= 3)
        assert flips == 0 or found[test]["pattern"] == shown


def test_variants_are_never_compared(repo, verdict):
    for _ in range(2):
        repo.runs("P").runs("F", variant="windows")
    assert (verdict()["status"], verdict()["flips"]) == ("healthy", 0)


def test_a_pull_request_that_breaks_and_mends_is_explained(repo, verdict):
    repo.runs("PPP").runs("FPFP", pull=1).runs("PP")
    found = verdict()
    assert (found["status"], found["violation"]) == ("healthy", True)
    assert "pull-request-change" in found["kinds"]
    assert verdict("--rule", "flips")["status"] == "flaky"


def test_a_broken_default_branch_explains_its_pull_requests_too(repo, verdict):
    for pull in (1, 2):
        repo.runs("PPF").runs("F", pull=pull).runs("FFP")
    found = verdict()
    assert (found["status"], found["kinds"]) == (
        "healthy",
        {"flip-window", "default-branch-broken"},
    )


def test_an_outage_is_no_proof_even_when_the_rerun_passes(repo, verdict):
    for commit in ("a1", "b2"):
        repo.runs("P").runs("F", others=repo.outage(), commit=commit).runs("P", commit=commit)
    assert (verdict()["status"], verdict()["kinds"]) == ("healthy", {"flip-window", "mass-failure"})


def test_one_commit_that_fails_and_passes_is_proof(repo, verdict):
    repo.runs("P").runs("F", pull=1, id="7", commit="a1").runs(
        "P", pull=1, id="7", commit="a1", attempt=2
    )
    found = verdict()
    assert (found["status"], found["kinds"], found["variants"]) == (
        "flaky",
        {"same-commit"},
        ["linux"],
    )
    assert found["cost"] == {"red_runs": 1, "pull_requests": 1, "rerun_minutes": 4}
    assert (found["rate"]["failures"], found["rate"]["executions"]) == (1, 3)
    assert found["rate"]["low"] < 1 / 3 < found["rate"]["high"]
    assert found["first_seen"]["id"] == found["last_seen"]["id"] == "7"


def test_one_head_on_a_moved_base_is_no_proof(repo, verdict):
    repo.runs("P").runs("FP", pull=1, commit=None, head_commit="a1")
    assert verdict()["status"] == "healthy"


def test_a_pass_on_retry_is_proof_and_confines_the_test_to_its_variant(repo, verdict):
    repo.runs("PP").runs("PRP", variant="windows")
    found = verdict()
    assert (found["status"], found["variants"], found["confined"]) == ("flaky", ["windows"], True)


def test_one_error_on_unrelated_changes_is_a_flake(repo, verdict):
    repo.runs("PPFPP").runs("F", pull=1).runs("P")
    assert (verdict("--min-flips", 9)["status"], verdict("--min-flips", 9)["kinds"]) == (
        "flaky",
        {"recurring-failure"},
    )


def test_without_commits_recurrence_counts_for_nothing(repo, verdict):
    repo.runs("PPFPP", commit=None).runs("F", pull=1, commit=None).runs("P", commit=None)
    assert verdict("--min-flips", 9)["status"] == "healthy"


@pytest.mark.parametrize(
    ("outcomes", "status"),
    [
        ("PPPPFF", "healthy"),
        ("PPPPFFF", "broken"),
        ("FFFF", "broken"),
        ("PFPFPFPFFF", "flaky"),
        ("PFPFP" + "F" * 10, "broken"),
        ([*"PFPFP", *[OTHER_ERROR] * 3], "broken"),
    ],
)
def test_broken_needs_a_streak_that_flakes_would_not_give(repo, verdict, outcomes, status):
    repo.runs(outcomes)
    assert verdict()["status"] == status


@pytest.mark.parametrize("rule", ["evidence", "flips"])
def test_an_old_flake_has_recovered(repo, verdict, rule):
    repo.runs("PFPFP").wait(days=15).runs("PP")
    assert (verdict("--rule", rule)["status"], verdict()["violation"]) == ("recovered", True)


def test_only_failures_after_a_release_count(repo, verdict, tmp_path):
    repo.runs("PFPFP").wait(days=3).runs("PP")
    (tmp_path / ".github").mkdir()
    released = {"version": 1, "tests": [], "released": [{"id": TEST, "date": "2026-03-04"}]}
    (tmp_path / ".github/flaky-quarantine.json").write_text(json.dumps(released))
    assert verdict()["status"] == "healthy"


def test_tests_are_ranked_by_cost_and_grouped_by_error(detector, repo):
    for number, outcome in enumerate("PFPFPPPPPP"):
        repo.runs(outcome, others={"z::costly": "PF"[number % 2]})
    found = json.loads(detector(repo.history, "--format", "json").stdout)
    assert [test["id"] for test in found["tests"]] == ["z::costly", TEST]
    assert [group["tests"] for group in found["groups"]] == [["z::costly", TEST]]


def test_explain_tells_each_failure(detector, repo):
    repo.runs("PRP").runs([OTHER_ERROR, "P"], pull=4)
    text = detector("explain", "test_total", repo.history).stdout
    assert text.startswith(f"{TEST} is flaky.") and "P R P F P" in text and "pull request 4" in text
    story = json.loads(detector("explain", TEST, repo.history, "--format", "json").stdout)
    findings = [execution.get("finding") for execution in story["executions"]]
    assert findings == [None, "passed-on-retry", None, "pull-request-change", None]
    assert "39 tests match" in detector("explain", "steady", repo.history, status=1).stderr


@pytest.mark.parametrize("seed", range(3))
def test_order_and_repetition_of_runs_change_nothing(detector, repo, tmp_path, seed):
    rng = random.Random(seed)
    for _ in range(40):
        others = {
            f"b::t{n}": rng.choice([*"PPPPFRS", OTHER_ERROR, ERROR])
            for n in rng.sample(range(9), 7)
        }
        repo.runs(
            rng.choice("PPF"),
            others=others | (repo.outage() if rng.random() < 0.1 else {}),
            pull=rng.choice([None, None, 1, 2, 3]),
            variant=rng.choice(["linux", "macos"]),
            commit=f"c{rng.randrange(30)}",
        )
    folders = [tmp_path / f"part-{number}" for number in range(4)]
    for run in repo.history.iterdir():
        for folder in rng.sample(folders, rng.randint(1, 2)):
            shutil.copytree(run, folder / run.name)
    flags = ["--format", "json", "--all"]
    expected = detector(repo.history, *flags).stdout
    assert '"flaky"' in expected
    assert detector(*rng.sample(folders, 4), folders[0], *flags).stdout == expected
