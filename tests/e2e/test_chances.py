"""Failures that are too many to be chance, and rates that are hard to see."""

import json

from histories import TEST, Repository
from stories import case, error, passing, suite

LATE = error("", "late")
OTHERS = passing("tests.test_other", 5)


def report(*children):
    return suite(case(TEST, *children), *OTHERS)


def test_a_flake_that_fails_every_attempt_is_new_in_both_gates(story, tmp_path):
    (tmp_path / "list.json").write_text(json.dumps({"version": 1, "tests": [{"id": TEST}]}))
    story.flaking(report(), report(LATE))
    again = error("", "late", "rerunFailure")
    for gate in ("new-failures", "unquarantined"):
        assert story.passes(report(LATE, again), "--quarantine-list=list.json", gate=gate)
        assert not story.passes(report(LATE, again * 4), "--quarantine-list=list.json", gate=gate)


def test_a_flake_that_always_fails_its_retries_too_is_still_known(story):
    whole = report(LATE, error("", "late", "rerunFailure") * 4)
    assert story.flaking(report(), whole).passes(whole)


def test_too_many_unrelated_flakes_together_are_red(story):
    def run(failing):
        names = [f"{a}{b}" for a in "abcdef" for b in "ghijk"]
        flakes = (
            case(f"shop::test_{name}", error("", f"no {name}") if number in failing else "")
            for number, name in enumerate(names)
        )
        return suite(*flakes, *OTHERS)

    story.add(*(run({number % 30, (number + 15) % 30}) for number in range(45)))
    assert story.passes(run({1, 2, 3, 4}))
    assert set(story.grounds(run(set(range(1, 14))))) == {"too-many-flakes"}


def test_failures_that_only_changes_met_in_a_variant_excuse_nothing_there(story):
    story.flaking(report(), report(LATE))
    story.add(*[report()] * 8, variant="mac")
    story.add(report(LATE), variant="mac", pull_request=1, branch="one")
    assert story.grounds(report(LATE), variant="mac") == ["other-variant"]
    assert "mac" not in story.scan()["tests"][0]["variants"]


def test_a_very_frequent_flake_keeps_its_status_and_true_rate(story):
    outcomes = "FFFPFFFFFFPFFFFFFFFFFFPFFFFPFFFFFFFFPFFF"
    for count, outcome in enumerate(outcomes, start=1):
        story.add(report(LATE if outcome == "F" else ""))
        assert count < 12 or story.flaky() == [TEST], count
    rate = story.scan()["tests"][0]["rate"]
    assert (rate["failures"], rate["executions"]) == (35, 40)


def test_three_breakages_with_one_error_are_no_frequent_flake(tmp_path, detector):
    repo = Repository(tmp_path).runs(("F" * 8 + "P" * 7) * 3)
    tests = json.loads(detector(repo.history, "--format=json").stdout)["tests"]
    assert [test["status"] for test in tests] == ["healthy"]


def test_a_long_streak_with_no_commits_is_a_breakage_and_its_fix(story):
    for outcome in "P" * 10 + "F" + "P" * 17 + "F" * 23 + "P" * 16:
        story.add(report(LATE if outcome == "F" else ""), commit="", branch="")
    assert story.flaky() == []


def test_a_pass_from_gos_cache_is_no_execution(story):
    def events(ending):
        lines = [
            {"Action": "run", "Test": "TestPay"},
            {"Action": "pass", "Test": "TestPay"},
            {"Action": "output", "Output": f"ok  \tshop\t{ending}\n"},
            {"Action": "pass"},
        ]
        return {"go.json": "".join(json.dumps(one | {"Package": "shop"}) + "\n" for one in lines)}

    story.add(events("0.1s"), *[events("(cached)")] * 29)
    assert story.scan("--all")["tests"][0]["rate"]["executions"] == 1
    assert story.passes(events("(cached)"), outcome=None)


def test_a_flake_is_not_vouched_for_where_the_change_breaks_its_class(story):
    def run(flake, broken):
        others = (
            case(f"tests.test_cart::test_{name}", error("", "wrong") if name in broken else "")
            for name in "abcdefgh"
        )
        return suite(case(TEST, flake), *others)

    story.flaking(run("", ""), run(LATE, ""))
    assert "known-flake" in story.grounds(run(LATE, "ab"))
    assert "beside-new-failures" in story.grounds(run(LATE, "abc"))
