"""Scores, against figures worked out by hand."""

import itertools
import json

import pytest
from fake_model import FakeModel, error

SLEEPS = "@Test void a() { start(); Thread.sleep(100); assertTrue(done); }"
CALM = "@Test void a() { assertEquals(2, 1 + 1); }"


@pytest.fixture
def evaluate(detector, tmp_path):
    def run(records, *options, **settings):
        lines = [line if isinstance(line, str) else json.dumps(line) for line in records]
        (tmp_path / "set.jsonl").write_bytes(("\ufeff" + "\r\n".join(lines) + "\r\n\r\n").encode())
        result = detector("evaluate", "set.jsonl", "--format=json", *options, **settings)
        return json.loads(result.stdout) if result.stdout else result.stderr

    return run


def scores(result):
    return [result[name] for name in ("precision", "recall", "f1", "mcc")]


def test_yes_or_no_scores_and_baselines(evaluate):
    counts = {(SLEEPS, True): 3, (SLEEPS, False): 1, (CALM, True): 2, (CALM, False): 4}
    records = [
        {"code": code, "flaky": flaky} for (code, flaky), n in counts.items() for _ in range(n)
    ]
    result = evaluate(records)
    assert scores(result) == [0.75, 0.6, 0.6667, round(10 / 600**0.5, 4)]
    assert scores(result["baselines"]["always-flaky"]) == [0.5, 1, 0.6667, 0]
    assert scores(result["baselines"]["random"]) == [0.5, 0.5, 0.5, 0]


def test_cause_scores_keep_wrong_apart_from_unknown(evaluate):
    result = evaluate(
        [
            {"code": SLEEPS, "category": "async wait"},
            {"message": "ECONNRESET", "cause": "network"},
            {"message": "ECONNRESET", "cause": "timing"},
            {"code": CALM, "cause": "clock"},
        ]
    )
    assert [result[key] for key in ("task", "accuracy", "wrong", "unknown")] == [
        "cause",
        0.5,
        0.25,
        0.25,
    ]
    assert result["mcc"] == (2 * 4 - 4) / (16 - 6)


def test_layout_and_comments_cannot_give_a_label_away(evaluate, detector):
    spread = "    @Test\n    void a() {\n  // flaky\n\tassertEquals( 2,\n 1+1 );\n    }\n"
    evaluate([{"code": CALM, "flaky": 1}, {"code": spread, "flaky": 0}])
    first, second = detector("evaluate", "set.jsonl", "--llm-show-prompt").stdout.splitlines()
    assert first == second and "assertEquals" in first


def test_repeats_are_asked_afresh_and_their_distance_is_given(evaluate):
    records = [{"code": f"def test_{n}(): pass", "flaky": n % 2} for n in range(4)]
    options = ["--llm-model=tiny", "--llm-samples=1", "--prompt=zero-shot", "--repeats=2"]
    with FakeModel() as model:
        answers = itertools.chain([0, 1, 0, 1], [0, 1, 0, 0])
        model.chat = lambda body: {"flaky": next(answers)}
        result = evaluate(records, *options, env=model.env)
        assert (result["mcc"], result["hamming"]) == (1, 0.25)
        model.chat = lambda body: error(500, "on fire")
        assert "No score" in evaluate(records, *options, env=model.env, status=1)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("{oops", "set.jsonl:2: not a JSON object"),
        ({"code": CALM, "flaky": "maybe"}, 'set.jsonl:2: "flaky" must be true or false'),
        ({"code": CALM, "flaky": 1, "language": "cobol"}, 'set.jsonl:2: "cobol" is not one of'),
    ],
)
def test_a_bad_record_is_named(evaluate, second, message):
    assert message in evaluate([{"code": CALM, "flaky": True}, second], status=1)
