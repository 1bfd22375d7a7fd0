"""Causes with no model: from messages, code and history."""

import json
from datetime import timedelta

import pytest
from histories import START, TEST, Repository, junit
from projects import write


def flake(root, failures):
    """A history in which each test alternates between passing and its failure."""
    for run in range(8):
        outcomes = {
            test: failure if (run + place) % 2 else "P"
            for place, (test, failure) in enumerate(failures.items())
        }
        write(root, {f"history/{run}.xml": junit(outcomes, START + timedelta(minutes=run))})


def diagnosed(detector, *more):
    report = json.loads(detector("diagnose", "history", "--format=json", *more).stdout)
    return {test["id"]: test for test in report["tests"]}


def causes(detector, *more):
    return {name: test["cause"] for name, test in diagnosed(detector, *more).items()}


MESSAGES = {
    "java.net.UnknownHostException: repo.example.org": "network",
    "Error: read ECONNRESET": "network",
    "listen tcp :8080: bind: address already in use": "resource",
    "fatal error: concurrent map writes": "concurrency",
    "Error: Test timed out in 5000ms.": "timing",
    "assert 0.30000000000000004 == 0.3": "floating-point",
    "expected: <[a, b, c]> but was: <[c, a, b]>": "unordered-collection",
    "expected [ 'b', 'a' ] to deeply equal [ 'a', 'b' ]": "unordered-collection",
    "Keys() = [b a], want [a b]": "unordered-collection",
    "expected 1772413365001 to be 1772413365000": "clock",
    "assert '2026-03-02' == '2026-03-01'": "clock",
    "Screenshot comparison failed: 31 pixels are different": "visualization",
    "UnicodeDecodeError: 'ascii' codec can't decode byte 0xc3": "environment",
    "Unhandled Rejection: not saved": "unhandled-exception",
    "Falsifying example: test_sum(x=0)": "randomness",
    "assert 3 == 4": "unknown",
    "assert [1, 2, 3] == [3, 2, 9]": "unknown",
    "assert [9, 1, 2] == [2, 1]": "unknown",
    "assert 0.5 == 0.6": "unknown",
    "KeyError: 'price'": "unknown",
}


def test_messages_alone_give_a_cause_or_none(detector, tmp_path):
    tests = {f"suite{number}::case": text for number, text in enumerate(MESSAGES)}
    flake(tmp_path, tests)
    found = causes(detector, "--rule=flips")
    assert {text: found[test] for test, text in tests.items()} == MESSAGES


PROJECT = {
    "shop/__init__.py": "from .draw import winner\n",
    "shop/draw.py": "import random\n\ndef winner(names):\n    return random.choice(names)\n",
    "tests/conftest.py": (
        "@pytest.fixture\ndef opened():\n    return datetime.now().strftime('%d')\n"
    ),
    "tests/test_a.py": """\
from shop import winner

SEEN = []

def test_helper():
    assert winner(["a", "b"]) == "a"

def test_seeded():
    random.seed(1)
    assert winner(["a", "b"]) == "a"

def test_fixture(opened):
    assert opened == "01"

def test_talk():
    '''time.sleep(1)'''
    # random.random()
    assert log("datetime.now()")

def test_victim():
    assert len(SEEN) == 0

def test_polluter():
    SEEN.append(1)
""",
    "web/package.json": '{"devDependencies": {"vitest": "3"}}',
    "web/src/job.ts": "export const run = (log: string[]) => Promise.all(parts.map(go));\n",
    "web/job.test.ts": (
        'import { run } from "./src/job.js";\n'
        'describe("job", () => {\n'
        '  it("runs", async () => { expect(await run([])).toBe(2) });\n});\n'
    ),
    "web/save.test.js": (
        'import { it } from "vitest";\nasync function save() { await disk(); }\n'
        'it("saves later", () => {\n  save();\n  expect(saved).toBe(true);\n});\n'
    ),
    "src/test/java/app/CartTest.java": (
        "package app;\nimport org.junit.jupiter.api.Test;\nclass CartTest {\n"
        "  @Test void saves() { assertTrue(new Cart().isFresh()); }\n}\n"
    ),
    "src/main/java/app/Cart.java": (
        "package app;\nclass Cart {\n"
        "  boolean isFresh() { return day.equals(LocalDate.now()); }\n}\n"
    ),
    "go.mod": "module example.org/app\n",
    "store/keys.go": (
        "package store\n\nfunc First(m map[string]int) string {\n"
        '\tfor key := range m {\n\t\treturn key\n\t}\n\treturn ""\n}\n'
    ),
    "store/keys_test.go": (
        'package store\n\nfunc TestFirst(t *testing.T) {\n\tif First(all) != "a" {\n'
        "\t\tt.Fail()\n\t}\n}\n"
    ),
    "lib/prize_draw.rb": "class PrizeDraw\n  def pick\n    [1, 2].sample\n  end\nend\n",
    "spec/draw_spec.rb": (
        "RSpec.describe PrizeDraw do\n  let(:draw) { PrizeDraw.new }\n"
        '  it "picks" do\n    expect(draw.pick).to eq(1)\n  end\nend\n'
    ),
}
IN_CODE = {
    "tests.test_a::test_helper": ("randomness", "shop/draw.py", 4, "random.Random(0)"),
    "tests.test_a::test_fixture": ("clock", "tests/conftest.py", 3, "freezegun"),
    "tests.test_a::test_victim": ("order-dependency", "tests/test_a.py", 24, "monkeypatch"),
    "job.test.ts::job > runs": ("concurrency", "web/src/job.ts", 1, "Promise.all"),
    "save.test.js::saves later": ("timing", "web/save.test.js", 4, "Await the promise"),
    "app.CartTest::saves": ("clock", "src/main/java/app/Cart.java", 3, "Clock.fixed"),
    "example.org/app/store::TestFirst": ("unordered-collection", "store/keys.go", 4, "slices"),
    "spec.draw_spec::PrizeDraw picks": ("randomness", "lib/prize_draw.rb", 3, "Random.new(0)"),
}


@pytest.mark.parametrize("saved", ["plain", "windows"])
def test_code_that_a_test_reaches_gives_the_cause_in_each_language(detector, tmp_path, saved):
    windows = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in PROJECT.items()}
    write(tmp_path, PROJECT if saved == "plain" else windows)
    innocent = ["tests.test_a::test_seeded", "tests.test_a::test_talk"]
    flake(tmp_path, dict.fromkeys([*IN_CODE, *innocent], "wrong result"))
    found = diagnosed(detector, "--rule=flips")

    for name, (cause, file, line, advice) in IN_CODE.items():
        assert found[name]["cause"] == cause, name
        evidence = found[name]["diagnosis"]["evidence"][0]
        assert (evidence["kind"], evidence["file"], evidence["line"]) == ("source", file, line)
        assert advice in found[name]["diagnosis"]["advice"]
    assert [found[name]["cause"] for name in innocent] == ["unknown", "unknown"]


@pytest.mark.parametrize(("line", "cause"), [(2, "randomness"), (4, "timing")])
def test_the_failing_line_decides_between_two_signs(detector, tmp_path, line, cause):
    source = (
        "def test_x():\n    assert random.random() < 0.5\n    time.sleep(1)\n    assert done()\n"
    )
    write(tmp_path, {"tests/test_a.py": source})
    flake(tmp_path, {"tests.test_a::test_x": f"failed at tests/test_a.py:{line}"})
    assert causes(detector) == {"tests.test_a::test_x": cause}


def test_flaking_in_one_variant_points_to_the_environment(detector, tmp_path):
    repository = Repository(tmp_path)
    for letter in "PFPPFPFPFPFP":
        repository.runs(["assert 1 == 2" if letter == "F" else "P"])
        repository.runs("P", variant="macos")
    [evidence] = diagnosed(detector)[TEST]["diagnosis"]["evidence"]
    assert causes(detector) == {TEST: "environment"}
    assert evidence["kind"] == "history" and "5 flakes in linux" in evidence["text"]


@pytest.mark.parametrize(("hours", "cause"), [([22] * 5, "clock"), ([2, 7, 12, 17, 22], "unknown")])
def test_failing_at_one_hour_points_to_the_clock(detector, tmp_path, hours, cause):
    repository = Repository(tmp_path)
    for failing in hours:
        repository.runs("no" if hour == failing else "P" for hour in range(24))
    assert causes(detector) == {TEST: cause}


@pytest.mark.parametrize(("shuffled", "cause"), [(True, "order-dependency"), (False, "unknown")])
def test_failing_after_one_test_points_to_the_order(detector, tmp_path, shuffled, cause):
    repository = Repository(tmp_path)
    for letter in "PFPFPPFP":
        order = (
            ["a::other", "a::polluter"]
            if letter == "F" or not shuffled
            else ["a::polluter", "a::other"]
        )
        repository.runs(
            "P", only=dict.fromkeys(order, "P") | {TEST: "no" if letter == "F" else "P"}
        )
    assert causes(detector) == {TEST: cause}


def test_an_order_that_changed_after_the_flakes_is_no_cause(detector, tmp_path):
    repository = Repository(tmp_path)
    for day, letter in enumerate("PFPPFPPPFPPF" + "P" * 30):
        order = ["a::one", "a::two"] if day < 12 else ["a::two", "a::one"]
        repository.runs(
            "P", only=dict.fromkeys(order, "P") | {TEST: "no" if letter == "F" else "P"}
        )
    assert causes(detector) == {TEST: "unknown"}


def test_a_fixture_that_every_test_gets_does_not_outweigh_the_tests_own_code(detector, tmp_path):
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/conftest.py").write_text(
        "import pytest, socket\n@pytest.fixture(autouse=True)\ndef server():\n"
        "    socket.socket().bind(('127.0.0.1', 8765))\n"
    )
    (tmp_path / "app.py").write_text(
        "ITEMS = []\ndef add(x):\n    ITEMS.append(x)\ndef count():\n    return len(ITEMS)\n"
    )
    (tmp_path / "tests/test_cart.py").write_text(
        "import app\ndef test_total():\n    assert app.count() == 0\n"
    )
    Repository(tmp_path).runs(["P", "no"] * 3)
    assert causes(detector) == {TEST: "order-dependency"}


def test_a_test_takes_the_cause_of_one_that_it_fails_with(detector, tmp_path):
    repository = Repository(tmp_path)
    for letter in "PPFPPPPFPPPPPFPPPFPPPPPFPPPP":
        down = letter == "F"
        repository.runs(["no" if down else "P"], others={"a::b": "ECONNREFUSED" if down else "P"})
    assert causes(detector) == {TEST: "network", "a::b": "network"}


def test_scan_shows_causes_too(detector, tmp_path):
    repository = Repository(tmp_path).runs("PFPPFPFP")
    current = ["--current", repository.current()]
    report = json.loads(detector("scan", "history", *current, "--format=json").stdout)
    assert report["tests"][0]["cause"] == report["failures"][0]["cause"] == "timing"
    assert "A wait ran out of time" in detector("scan", "history", "--format=markdown").stdout


def test_text_gives_cause_evidence_and_fix_and_no_secret(detector, tmp_path):
    source = "def test_x():\n    assert random.choice(login(password='hunter22'))\n"
    write(tmp_path, {"tests/test_a.py": source})
    flake(tmp_path, {"tests.test_a::test_x": "no"})
    text = detector("diagnose", "history").stdout
    assert "tests.test_a::test_x  randomness" in text and "tests/test_a.py:2" in text
    assert "Fix the seed" in text and "hunter22" not in text
    assert "No flaky test's id" in detector("diagnose", "history", "--test=y", status=1).stderr


RULE = "[[message]]\ncause = 'resource'\nweight = 8\nsays = 'No seat'\nmatch = 'licen[cs]e'\n"


def test_users_can_add_rules(detector, tmp_path):
    flake(tmp_path, {"a::b": "no licence left"})
    write(tmp_path, {"more.toml": "\ufeff" + RULE.replace("\n", "\r\n")})
    assert causes(detector) == {"a::b": "unknown"}
    assert causes(detector, "--rules=more.toml") == {"a::b": "resource"}


@pytest.mark.parametrize(
    ("good", "bad", "message"),
    [
        ("'resource'", "'luck'", "'luck' is not a cause"),
        ("[cs]", "[cs", "not a valid pattern"),
        ("weight", "wieght", "no field 'wieght'"),
        ("= 8", "= ", "not valid TOML"),
    ],
)
def test_a_bad_rule_is_named(detector, tmp_path, good, bad, message):
    flake(tmp_path, {"a::b": "no"})
    write(tmp_path, {"more.toml": RULE.replace(good, bad)})
    error = detector("diagnose", "history", "--rules=more.toml", status=1).stderr
    assert "more.toml:" in error and message in error


def test_every_built_in_pattern_is_valid(detector, tmp_path, request):
    """Built-in patterns compile on first use, but those given by --rules compile at once."""
    files = sorted((request.config.rootpath / "src/diagnose/data/rules").glob("*.toml"))
    flake(tmp_path, {"a::b": "F"})
    assert len(files) > 5
    assert causes(detector, *(f"--rules={file}" for file in files)) == {"a::b": "timing"}


def test_classify_ranks_tests_and_changes_nothing(detector, tmp_path):
    write(tmp_path, PROJECT)
    rated = json.loads(detector("classify", ".", "--format=json").stdout)["tests"]
    by_name = {test["id"].split("::")[-1]: test for test in rated}
    assert [test["risk"] for test in rated] == sorted((t["risk"] for t in rated), reverse=True)
    assert by_name["test_talk"]["risk"] == 0 and not by_name["test_seeded"]["risky"]
    assert by_name["test_helper"]["risky"] and by_name["test_helper"]["cause"] == "randomness"
    assert by_name["test_helper"]["file"] == "tests/test_a.py"
    assert {"saves", "TestFirst"} < by_name.keys()
    alone = detector("classify", "tests/test_a.py", "--context=none").stdout
    assert alone.startswith("0 of 6 tests look risky")
    assert {name: (tmp_path / name).read_text() for name in PROJECT} == PROJECT


def test_classify_names_what_it_cannot_read(detector, tmp_path):
    write(tmp_path, {"notes.txt": "", "here/.keep": "", **PROJECT})
    assert "Source not found: gone" in detector("classify", "gone", status=1).stderr
    assert "notes.txt: no tests" in detector("classify", "notes.txt").stderr
    elsewhere = detector("classify", tmp_path / "tests/test_a.py", cwd=tmp_path / "here")
    assert "of 6 tests" in elsewhere.stdout
