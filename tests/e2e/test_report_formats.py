"""How one file is read: formats, dialects, identity, retries and messages."""

import json

import pytest
from report_files import FAILURE, SAMPLES, case, failure, put, suite

PYTEST = 'name="pytest"'
GRADLE = 'name="shop" tests="2" skipped="0" failures="1" errors="0" timestamp="2026-03-02T01:00:00"'
GO = '<properties><property name="go.version" value="go1.22"/></properties>'
TEARDOWN = '<error message="failed on teardown with &quot;OSError&quot;"/>'


@pytest.fixture
def inspect(detector, tmp_path):
    def read(content):
        path = content if hasattr(content, "exists") else put(tmp_path / "report", content)
        return json.loads(detector("inspect", path, "--format", "json").stdout)

    return read


def results(shown):
    return {test["id"]: (test["outcome"], test["retries"]) for test in shown["tests"]}


@pytest.mark.parametrize(
    ("children", "attributes", "expected"),
    [
        ("<flakyFailure/>", "", ("passed", 1)),
        ("<rerunError/><error/>", "", ("failed", 1)),
        ("<rerunFailure/>", "", ("failed", 1)),
        ("<failure/><failure/>", "", ("failed", 0)),
        ("<skipped/><failure/>", "", ("failed", 0)),
        ("", 'status="disabled"', ("skipped", 0)),
        ("", 'status="run" result="skipped"', ("skipped", 0)),
        ("", 'status="fail"', ("failed", 0)),
        ("<error/>", 'status="notrun"', ("failed", 0)),
        ('<skipped message="Unable to find executable"/>', 'status="notrun"', ("failed", 0)),
        ('<error type="org.testng.SkipException"/>', "", ("skipped", 0)),
        ('<skipped message="TEST_CASE tagged with !mayfail"/><failure/>', "", ("skipped", 0)),
        ('<properties><property name="invocations" value="3"/></properties>', "", ("passed", 2)),
    ],
)
def test_outcome_of_a_test_case(inspect, children, attributes, expected):
    shown = inspect(suite(case("t", children, attributes=attributes)))
    assert results(shown) == {"shop::t": expected}


@pytest.mark.parametrize(
    ("attributes", "head", "attempts", "expected"),
    [
        (PYTEST, "", ["", ""], ("passed", 1)),
        (PYTEST, "", ["", "", FAILURE], ("failed", 2)),
        (PYTEST, "", [FAILURE, TEARDOWN], ("failed", 0)),
        (PYTEST, "", ["", "<skipped/>"], ("skipped", 0)),
        (GRADLE, "", [FAILURE, ""], ("passed", 1)),
        ("", GO, [FAILURE, FAILURE, ""], ("passed", 2)),
        ("", GO, ["", ""], ("passed", 0)),
        ("", GO, ["", FAILURE], ("failed", 1)),
    ],
)
def test_repeats_that_are_attempts(inspect, attributes, head, attempts, expected):
    shown = inspect(suite(head, *(case("t", one) for one in attempts), attributes=attributes))
    assert results(shown) == {"shop::t": expected}
    assert shown["elements"] == len(attempts)


@pytest.mark.parametrize(
    "report",
    [
        suite(case("t", FAILURE), case("t")),
        suite(case("t"), case("t", FAILURE), attributes=GRADLE),
        suite(case("[1] a", FAILURE), case("[1] a"), attributes=GRADLE),
        suite(suite(case("t", FAILURE), attributes=PYTEST), suite(case("t"), attributes=PYTEST)),
        suite(case("t", FAILURE, attributes='file="a.py"'), case("t", attributes='file="b.py"')),
    ],
)
def test_repeats_that_are_different_tests(inspect, report):
    assert sorted(results(inspect(report)).values()) == [("failed", 0), ("passed", 0)]


def test_namesakes_keep_their_ids_when_they_change_places(inspect):
    rows = [case("t"), case("t", FAILURE), case("t [#2]")]
    assert results(inspect(suite(*rows))) == results(inspect(suite(*reversed(rows))))
    assert len(results(inspect(suite(*rows)))) == 3


def test_namesakes_are_named_by_file_but_never_by_time(inspect):
    files = [case("t", attributes=f'file="/ci/7/{name}/x.js"') for name in "ab"]
    assert list(results(inspect(suite(*files)))) == ["shop::t [a/x.js]", "shop::t [b/x.js]"]
    timed = [suite(case("t"), attributes=f'name="shop-2026030201000{n}"') for n in (1, 2)]
    assert list(results(inspect(suite(*timed)))) == ["shop::t", "shop::t [#2]"]


def test_nested_and_concatenated_suites_are_all_read(inspect):
    nested = suite(case("a"), suite(suite(case("b")), case("c")))
    assert len(inspect(nested + suite(case("d", classname="")))["tests"]) == 4


@pytest.mark.parametrize(
    ("runner", "flaky"),
    [
        ("jest", "cart total flaky::cart total flaky"),
        ("vitest", "vt/cart.test.mjs::cart > total > flaky"),
        ("playwright", "cart.spec.js::cart › flaky [alpha]"),
    ],
)
def test_json_gives_the_same_ids_as_junit_and_shows_the_retry(inspect, runner, flaky):
    junit, native = (inspect(SAMPLES / f"{runner}.{ending}") for ending in ("xml", "json"))
    assert results(junit).keys() == results(native).keys()
    assert {test["runner"] for test in junit["tests"] + native["tests"]} == {runner}
    failed = [
        {t["id"] for t in one["tests"] if t["outcome"] == "failed"} for one in (junit, native)
    ]
    assert failed[0] == failed[1] != set()
    # Tests that only ran again with their group are not among these.
    retried = [test for test in native["tests"] if test["outcome"] == "passed" and test["retries"]]
    assert [(test["id"], test["message"]) for test in retried] == [(flaky, "Error: first try")]


@pytest.mark.parametrize("name", ["dotnet.trx", "nunit.xml", "xunit.xml"])
def test_dotnet_formats_agree(inspect, name):
    shown = inspect(SAMPLES / name)
    assert shown["started_at"] == "2026-03-02T01:02:45Z"
    assert [(t["id"], t["outcome"], t["duration"], t["line"]) for t in shown["tests"]] == [
        ("Shop.CartTests::Passes", "passed", 62.5, None),
        ("Shop.CartTests::Fails(count: 2)", "failed", 0.25, 21),
        ("Shop.CartTests::Skipped", "skipped", 0, None),
    ]


def test_testng_and_ctrf(inspect):
    assert results(inspect(SAMPLES / "testng.xml")) == {
        "shop.CartTest::flaky": ("passed", 1),
        "shop.CartTest::rows [red]": ("passed", 0),
        "shop.CartTest::rows [blue]": ("failed", 0),
        "shop.CartTest::skipped": ("skipped", 0),
    }
    assert results(inspect(SAMPLES / "ctrf.json")) == {
        "cart::passes": ("passed", 0),
        "cart > total::fails": ("failed", 0),
        "later": ("skipped", 0),
        "flaky": ("passed", 1),
    }


def test_go_events_show_reruns_timeouts_and_failed_builds(inspect):
    tests = {
        test["id"].rpartition("::")[2]: test for test in inspect(SAMPLES / "go.jsonl")["tests"]
    }
    assert (tests["TestRows/flaky"]["outcome"], tests["TestRows/flaky"]["retries"]) == ("passed", 1)
    assert tests["TestPasses"]["retries"] == 0
    assert tests["TestFails"]["message"] == "cart_test.go:5: total = 1, want 2"
    assert tests["TestHangs"]["message"].startswith("panic: test timed out")
    assert "undefined: missing" in tests["TestMain"]["message"]


@pytest.mark.parametrize("name", sorted(path.name for path in SAMPLES.glob("[a-z]*")))
def test_every_format_survives_windows_and_is_refused_when_cut(inspect, detector, tmp_path, name):
    text = (SAMPLES / name).read_text(encoding="utf-8")
    clean = inspect(SAMPLES / name)
    for encoding in ("utf-8-sig", "utf-16"):
        assert inspect(text.replace("\n", "\r\n").encode(encoding)) == clean
    whole_lines = text[: text.rfind("\n", 0, len(text) // 2) + 1]
    for kept in (text[: len(text) // 2], whole_lines or text[:-5]):
        refusal = detector("inspect", put(tmp_path / name, kept), status=1).stderr
        assert f"{name}: It is cut off" in refusal


@pytest.mark.parametrize("encoding", ["ISO-8859-1", "windows-1252"])
def test_declared_encodings(inspect, encoding):
    report = f'<?xml version="1.0" encoding="{encoding}"?>' + suite(case("café"))
    assert list(results(inspect(report.encode(encoding)))) == ["shop::café"]


def test_an_undeclared_encoding_is_named(inspect):
    assert "UTF-8" in inspect(suite(case("café")).encode("latin-1"))["warnings"][0]["message"]


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-03-02T01:02:45",
        "2026-03-02T06:32:45.123456789012+05:30",
        "2026-03-01 20:02:45,5 -0500",
        "2026-03-02T02:02:45+01:00[Europe/Paris]",
        "2026-03-02T01:02:45 UTC",
        "2026-03-01T17:02:45 PST",
        "Mon, 02 Mar 2026 01:02:45 GMT",
        "2 Mar 2026 01:02:45 GMT",
        "2026/03/02 01:02:45",
        "1772413365",
    ],
)
def test_timestamps(inspect, spelling):
    shown = inspect(suite(attributes=f'timestamp="{spelling}"'))
    assert shown["started_at"] == "2026-03-02T01:02:45Z"


@pytest.mark.parametrize("spelling", ["1970-01-01T05:30:00", "01/02/2026", "2026-02-30T01:02:45"])
def test_timestamps_that_say_nothing(inspect, spelling):
    assert inspect(suite(attributes=f'timestamp="{spelling}"'))["started_at"] is None


def test_durations(inspect):
    times = {"1,234.5": 1234.5, "1.234,5": 1234.5, "0,5": 0.5, "25e-2": 0.25, "-3": 0, "NaN": 0}
    shown = inspect(suite(*(case(time, attributes=f'time="{time}"') for time in times)))
    assert [test["duration"] for test in shown["tests"]] == list(times.values())


@pytest.mark.parametrize(
    "report",
    [
        suite('<error message="no class"/>'),
        suite(suite(case("t", FAILURE)), suite(case("u"), attributes='errors="1"')),
        '<TestRun><ResultSummary outcome="Aborted"/></TestRun>',
        "<assemblies><assembly><errors><error/></errors></assembly></assemblies>",
        '<test-run><test-suite result="Failed" site="TearDown"/></test-run>',
        {"config": {}, "suites": [], "errors": [{"message": "no config"}]},
        {"numTotalTestSuites": 0, "success": False, "testResults": []},
    ],
)
def test_a_failure_outside_tests_is_named(inspect, report):
    assert "outside any test" in inspect(report)["warnings"][0]["message"]


def test_messages_are_clean_redacted_and_bounded(inspect):
    token = "ghp_" + "a1B2" * 9
    frames = "\tat org.junit.Runner.run(Runner.java:1)\n" * 500
    trace = f"Error\n{frames}Caused by: {token}\n\tat shop.CartTest.t(CartTest.java:7)\n{frames}"
    colours = '<failure message="\x1b[31mred&#27;[0m &#0;and\x00 more"/>'
    output = f"<system-out><![CDATA[{'x' * 5_000_000}]]></system-out>"
    first, second = inspect(
        suite(
            case("c", colours + output), case("t", failure("x " * 240 + token, trace), "CartTest")
        )
    )["tests"]
    assert first["message"] == "red and more"
    assert "ghp_" not in json.dumps(second)
    assert second["trace"] == "Error\nCaused by: ***\n\tat shop.CartTest.t(CartTest.java:7)"
    assert (second["file"], second["line"]) == ("CartTest.java", 7)


def test_half_a_surrogate_pair_in_json(inspect):
    tests = [{"name": "t", "status": "failed", "message": "cut \ud83d, whole \U0001f600"}]
    shown = inspect({"results": {"tests": tests}})
    assert shown["tests"][0]["message"] == "cut \ufffd, whole \U0001f600"


def signatures(inspect, failures):
    shown = inspect(suite(*(case(f"test_n{n}", one) for n, one in enumerate(failures))))
    return [test["signature"] for test in shown["tests"]]


def test_one_fault_has_one_signature(inspect):
    alike = [
        ("took 900ms, limit -1", "took 1.25s, limit 30"),
        ("<Cart at 0x7f3a2c> Foo@1b6d3586", "<Cart at 0xdeadbeef> Foo@abcdef"),
        ("id 123e4567-e89b-12d3-a456-426614174000", "id abcdefab-abcd-4abc-abcd-abcdefabcdef"),
        ("at 2026-03-02T01:02:45Z", "at 2026-11-30T23:59:59.123Z"),
        ("on Mon, 02 Mar 2026 01:02:45", "on Tue, 14 Apr 2026 11:00:00"),
        ("no /tmp/pytest-of-ci/pytest-3/a0/cart.db", "no /tmp/tmpq_x/cart.db"),
        ("no '/tmp/tmpabcdefgh'", "no '/tmp/tmpzy_wvuts'"),
        ("refused 10.0.0.12:8080 [1, 2]", "refused 192.168.1.7:43211 [3, 4, 5]"),
        ("HTTP 502", "HTTP 503"),
        ("test_n18 timed out", "test_n19 timed out"),
    ]
    found = signatures(inspect, [failure(message) for pair in alike for message in pair])
    assert found[0::2] == found[1::2]


def test_different_faults_have_different_signatures(inspect):
    def thrown_in(method):
        trace = (
            f"java.lang.AssertionError\n\tat org.junit.Assert.fail(Assert.java:1)\n\tat {method}"
        )
        return failure("", trace, "java.lang.AssertionError")

    failures = [
        *map(failure, ["KeyError: 'cart'", "KeyError: 'user'", "HTTP 404", "HTTP 503"]),
        *map(failure, ["no /tmp/a1/cart.db", "no /tmp/a1/user.db"]),
        *(failure("word " * 60 + ending) for ending in ("cart", "user")),
        *(failure("closed", kind=kind) for kind in ("OSError", "ValueError")),
        *(failure("Failed", f"=== RUN TestX\n  x_test.go:3: no {what}") for what in "ab"),
        *(failure("AssertionError", f">  assert {what}\nE   AssertionError") for what in "ab"),
        *map(thrown_in, ["shop.Cart.add(Cart.java:3)", "shop.Cart.pay(Cart.java:9)"]),
    ]
    found = signatures(inspect, failures)
    assert len(set(found)) == len(failures)
    assert max(len(signature.encode()) for signature in found) <= 200


def test_inspect_for_people(detector, tmp_path):
    trace = "def test_pay():\nE   assert 1 == 2\n\ntests/test_cart.py:9: AssertionError"
    cases = [
        case("test_pay", children, "tests.test_cart")
        for children in ("", failure("assert 1 == 2", trace))
    ]
    report = put(tmp_path / "junit.xml", suite(*cases, attributes=PYTEST))
    assert detector("inspect", report).stdout == (
        "Format:  junit (pytest)\n"
        "Started: unknown\n"
        "Tests:   1 from 2 test cases: 0 passed, 1 failed, 0 skipped\n\n"
        "failed  tests.test_cart::test_pay  (0.000 s, 2 attempts)\n"
        "          at tests/test_cart.py:9\n"
        "          | assert 1 == 2\n"
    )
    coverage = put(tmp_path / "coverage.xml", "<coverage/>")
    assert "not a test report" in detector("inspect", coverage, status=1).stderr
