"""What counts as the same error."""

import json
import shutil

import pytest
from conftest import ROOT
from stories import case, diff, error, passing, suite

TEST = "tests.test_shop::test_pay"
OTHERS = passing("tests.test_other", 5)
README = diff("README.md", "a", "b")


def report(*children, test=TEST):
    return suite(case(test, *children), *OTHERS)


def pytest_error(statement, said, line=9):
    trace = f"def test_pay():\n>       {statement}\nE       {said}\n\ntests/test_shop.py:{line}: X"
    return error(trace, said)


def java_error(line=20, helper=""):
    frames = [
        "org.junit.Assert.fail(Assert.java:88)",
        *([f"shop.PayTest.{helper}(PayTest.java:50)"] if helper else []),
        f"shop.PayTest.pays(PayTest.java:{line})",
    ]
    trace = "java.lang.AssertionError: no" + "".join(f"\n\tat {frame}" for frame in frames)
    return report(error(trace, "no"), test="shop.PayTest::pays")


def test_a_steady_value_and_the_statement_are_part_of_the_error(story):
    def timed(status, time, statement="assert pay() == 200", line=9):
        return report(pytest_error(statement, f"assert {status} == 200, in {time} ms", line))

    story.flaking(report(), lambda run: timed(503, 1000 + run))
    assert story.passes(timed(503, 77, line=40), change=README)
    assert story.grounds(timed(401, 1002)) == ["unknown-error"]
    assert story.grounds(timed(503, 1002, "assert refund() == 200")) == ["unknown-error"]
    shown = story.detector(
        story.history, "--current", story.write(story.folder / "a", timed(401, 1002))
    )
    assert "this has `401` where its flake has `503`." in shown.stdout


def test_another_changes_bug_does_not_teach_that_a_value_varies(story):
    def status(code):
        return report(pytest_error("assert pay() == 200", f"assert {code} == 200"))

    story.flaking(report(), status(503)).add(status(401), pull_request=1, branch="one")
    assert not story.passes(status(401))
    assert not story.passes(status(404))


def test_an_order_that_varies_is_no_new_error(story):
    def keys(order):
        return report(error("", f"AssertionError: {list(order)} is not sorted"))

    story.flaking(report(), lambda run: keys(["bacd", "cbda", "dcab"][run % 3]))
    assert story.passes(keys("adcb"))
    assert not story.passes(keys("adce"))


def test_only_the_lines_of_a_diff_that_differ_count(story):
    def difference(context, expected, received):
        lines = [
            "Error: expect(received).toEqual(expected)",
            "",
            "- Expected  - 1",
            "+ Received  + 1",
        ]
        body = ["", "  Object {", f"    {context},", f"-   {expected},", f"+   {received},", "  }"]
        return report(error("\n".join([*lines, *body])))

    story.flaking(report(), difference('"id": 1', '"state": "paid"', '"state": "pending"'))
    assert story.passes(difference('"note": null', '"state": "paid"', '"state": "pending"'))
    assert not story.passes(difference('"id": 1', '"tax": 7', '"tax": 0'))


@pytest.mark.parametrize("tag", ["failure", "error", "rerunFailure", "rerunError"])
def test_every_error_of_a_test_must_be_known(story, tag):
    flake = error("", "no answer")
    story.flaking(report(), report(flake))
    assert story.passes(report(flake, error("", "no answer", tag)))
    judged = story.judge(report(flake, error("", "tax is wrong", tag)))
    assert [(one["blame"], one["ground"]) for one in judged["failures"]] == [
        ("new", "unknown-error")
    ]


def test_a_broken_base_does_not_cover_for_a_further_error(story):
    story.add(*[report()] * 8, *[report(error("", "row a"))] * 2)
    assert story.grounds(report(error("", "row a"))) == ["failing-on-base"]
    assert not story.passes(report(error("", "row a"), error("", "row b")))


def test_the_function_counts_and_the_line_does_not(story):
    story.flaking(report(test="shop.PayTest::pays"), java_error(20))
    assert story.passes(java_error(27), change=README)
    assert story.grounds(java_error(20, helper="check")) == ["unknown-error"]


def test_a_message_that_says_nothing_excuses_nothing_but_its_log_does(story):
    def exited(log):
        failure = error("", "exited with error code 1", "error")
        return suite(case("pay_test", failure), f"<system-out>{log}</system-out>")

    story.flaking(suite(case("pay_test")), lambda run: exited("Error: late" if run > 2 else ""))
    assert story.passes(exited("Error: late"))
    assert story.grounds(exited("Error: no tax table")) == ["unknown-error"]
    assert story.grounds(exited("")) == ["no-error"]


def test_one_sighting_cannot_tell_whether_a_value_varies(story):
    story.add(*[report()] * 9, report(error("", "got 503", "flakyFailure")))
    assert story.passes(report(error("", "got 503")))
    assert story.grounds(report(error("", "got 401"))) == ["too-little-history"]


def test_details_are_stored_and_hold_the_list_to_them_too(story, detector, tmp_path):
    story.flaking(report(), report(error("", "got 503")))
    detector("merge", story.history, "-o", tmp_path / "stored.fdh")
    story.history = tmp_path / "stored.fdh"
    entry = {"id": TEST, "signatures": ["got #"]}
    (tmp_path / "list.json").write_text(json.dumps({"version": 1, "tests": [entry]}))
    for gate in ("new-failures", "unquarantined"):
        for status in (503, 401):
            failure = report(error("", f"got {status}"))
            assert story.passes(failure, "--quarantine-list=list.json", gate=gate) == (
                status == 503
            )


def test_one_gate_excuses_a_listed_test_beside_a_broken_base(story, tmp_path):
    def both(first, second):
        return suite(case(TEST, first), case("tests.test_shop::test_tax", second), *OTHERS)

    late, wrong = error("", "late"), error("", "wrong tax")
    (tmp_path / "list.json").write_text(json.dumps({"version": 1, "tests": [{"id": TEST}]}))
    story.add(*[both("", "")] * 8, both("", wrong))
    assert "can excuse nothing" in story.objections(
        both(late, wrong), "--quarantine-list=list.json"
    )
    story.add(both(late, wrong), pull_request=1, branch="one")
    assert story.passes(both(late, wrong), "--quarantine-list=list.json")
    assert not story.passes(both(late, wrong))


def test_with_too_little_history_the_author_is_not_blamed(story, detector):
    failure = report(error("", "late"))
    for runs in (0, 2):
        judged = story.add(*[report()] * runs).judge(failure)
        assert [(one["blame"], one["ground"]) for one in judged["failures"]] == [
            ("new", "too-little-history")
        ]
        assert not judged["gate"]["passed"]
    current = story.write(story.folder / "now", failure)
    for form in ("text", "markdown"):
        shown = detector(story.history, "--current", current, "--format", form).stdout
        assert "tell whether 1 failure comes from this change" in shown
        assert "Run it again" in shown and "like yours" not in shown
    assert story.add(*[report()] * 4).grounds(failure) == ["no-known-flake"]


def test_a_flake_stored_without_details_stays_known_until_three_have_them(story):
    shutil.copy(ROOT / "tests/unit/data/format-1/flake.fdh", story.history)
    story.count = 30
    assert story.passes(report(error("", "got 401"), error("", "and more")))
    assert not story.passes(report(error("", "no answer")))
    for _ in range(3):
        story.add(report(), report(), report(error("", "got 503")))
    assert story.passes(report(error("", "got 503")))
    assert not story.passes(report(error("", "got 401")))


def test_a_statement_from_the_checkout_survives_any_move(shop):
    def failing(line):
        trace = f"Error: late\n    at pays (/work/tests/pay.test.js:{line}:3)"
        return suite(case("pay::pays", error(trace)), *OTHERS)

    def step(run, source, text, status=0):
        (shop.runner.workspace / "tests").mkdir(parents=True, exist_ok=True)
        (shop.runner.workspace / "tests/pay.test.js").write_text(source)
        (shop.runner.workspace / "junit.xml").write_text(text)
        inputs = {"fail-on": "new-failures", "test-outcome": "failure", "max-wait": 0}
        shop.runner.step(run, inputs, status=status)
        shop.github.advance(minutes=5)

    source = "pay();\nrefund();\n"
    retried = failing(1).replace("failure", "flakyFailure")
    step(shop.github.add_run("push"), source, retried, status=3)
    step(shop.pull_run(shop.github.add_pull()), "\n" + source, failing(2))
    step(shop.pull_run(shop.github.add_pull()), "refund();\npay();\n", failing(1), status=3)


def test_all_that_a_go_test_says_is_its_error_and_its_package_is_not_its_file(story):
    def said(*lines):
        log = "".join(f"    rate_test.go:{line}: {text}\n" for line, text in lines)
        failure = error(f"=== RUN   TestWait\n{log}--- FAIL: TestWait\n", "Failed") if lines else ""
        return suite(case("x/rate::TestWait", failure), name="x/rate")

    story.flaking(said(), said((9, "too early"), (12, "too few")))
    assert story.passes(
        said((9, "too early"), (12, "too few")), change=diff("rate/rate.go", "a", "b")
    )
    assert not story.passes(said((12, "too few")))
    assert not story.passes(said((9, "too early"), (12, "too few"), (15, "wrong token")))


def test_one_failure_of_the_base_excuses_no_other_value(story):
    story.add(*[report()] * 8, report(error("", "got 503")))
    assert story.grounds(report(error("", "got 503"))) == ["failing-on-base"]
    assert story.grounds(report(error("", "got 401"))) == ["too-little-history"]


@pytest.mark.parametrize(
    "text",
    [
        "1) expected: 200\n        got: {}\n2) other\n   Diff:\n   -a\n   +b",
        "rows differ\n1 | {}",
        "lists differ\nat index 3: {} is wrong",
    ],
)
def test_nothing_that_an_error_says_is_taken_for_decoration(story, text):
    story.flaking(report(), report(error(text.format(503))))
    assert not story.passes(report(error(text.format(401))))
