"""`mine` on exports, with and without models. No text here is among the built-in reports."""

import json
import random

import pytest
from fake_model import FakeModel, error

FLAKY = [
    ("checkout_spec goes red now and then", "A second attempt passes with the same commit."),
    ("Windows job failed on my docs-only change", "The broken test has nothing to do with it."),
    ("test_merge times out", "It fails about 1 in 30 runs on Jenkins."),
    ("Make TestElection reliable", ""),
    ("Pin the seed used by the bootstrap tests", ""),
    ("OrderIT breaks the build", "It passes in isolation and fails after the other tests."),
    ("单测不稳定", ""),
]
OTHERS = [
    ("Add a CSV exporter", "<!-- Say if this fixes a flaky test. -->\r\n- [ ] No flaky tests"),
    ("test_import fails since the upgrade", "It fails every time, so this is not flaky."),
    ("Add a nix flake", ""),
    ("Satisfy flake8 in the tests", ""),
    ("Retry uploads over a flaky connection", "Customers lose files on Wi-Fi."),
    ("Add TestRandomTimeoutRetry", ""),
    ("Use a stable sort for the leaderboard", ""),
]


def report(number, title, body="", **fields):
    return {"number": number, "title": title, "body": body, **fields}


def lines(reports):
    return "".join(json.dumps(item, ensure_ascii=False) + "\n" for item in reports)


REPORTS = [report(number, *text) for number, text in enumerate(FLAKY + OTHERS, 1)]


@pytest.fixture
def mine(detector, tmp_path):
    """Mines some reports, or an export's text, and gives the results by number."""

    def run(export, *arguments, **settings):
        text = export if isinstance(export, str) else lines(export)
        (tmp_path / "export.jsonl").write_bytes(text.encode())
        output = detector("mine", "export.jsonl", "--format=json", *arguments, **settings).stdout
        return {item["number"]: item for item in json.loads(output)["reports"]}

    return run


@pytest.fixture
def model():
    with FakeModel() as fake:
        yield fake


def flagged(results):
    return {number for number, item in results.items() if item["flaky"]}


def test_reports_are_told_apart_without_the_word(mine):
    results = mine(REPORTS)
    assert flagged(results) == set(range(1, len(FLAKY) + 1))
    scores = [item["score"] for item in results.values()]
    assert scores == sorted(scores, reverse=True)


def test_neither_the_order_nor_the_form_of_an_export_matters(mine):
    expected = mine(REPORTS)
    for text in [
        lines(random.Random(1).sample(REPORTS, len(REPORTS)) + REPORTS[:2]),
        "\ufeff" + lines(REPORTS).replace("\n", "\r\n\r\n"),
        json.dumps(REPORTS, indent=2),
        json.dumps(REPORTS[:5]) + json.dumps(REPORTS[5:]),
        json.dumps([REPORTS[:5], REPORTS[5:]]),
    ]:
        assert mine(text) == expected
    assert mine("") == {}


def test_a_result_has_its_cause_tests_and_fix(mine):
    body = (
        "tests/test_cart.py::TestCart::test_total[eur] is flaky, like TestSync/slow_peer, "
        "CartTest#adds and it('keeps the order'). It is a data race in pool_test.go, see "
        "https://ci.example/test_logs/7"
    )
    pull = {"html_url": "https://github.example/octo/shop/pull/3", "state": "closed"}
    results = mine(
        [
            report(1, "test_total is unreliable", body),
            report(2, "Lock it", "Fixes octo/shop#1", pull_request={"merged_at": "2026"}, **pull),
            report(3, "Sleep", "Fixes #1", pull_request={"merged_at": None}, **pull),
            report(4, "Other", "Closes else/where#1", pull_request={"merged_at": "2026"}, **pull),
        ]
    )
    assert (results[1]["cause"], results[1]["fixed_by"]) == ("concurrency", 2)
    assert results[1]["tests"] == [
        "tests/test_cart.py::TestCart::test_total[eur]",
        "TestSync/slow_peer",
        "CartTest#adds",
        "keeps the order",
    ]


def test_ghs_comments_and_links_are_read(mine):
    comments = [{"body": "I re-ran the test and it passed."}]
    fixes = [{"number": 9}]
    item = report(1, "Red again", None, comments=comments, closedByPullRequestsReferences=fixes)
    assert (mine([item])[1]["flaky"], mine([item])[1]["fixed_by"]) == (True, 9)


def test_labels_and_feedback_teach_the_next_round(mine, tmp_path):
    jargon = [report(100 + n, f"Gremlin sighting on the {n}th rig") for n in range(9)]
    races = [report(200 + n, f"engine: fix data race in part{n}") for n in range(9)]
    before = mine(REPORTS + jargon + races)
    for item in jargon[:4]:
        item["labels"] = [{"name": "kind/flaky-test"}]
    jargon[7]["labels"] = races[8]["labels"] = [{"name": "not flaky"}, "flake8"]
    answers = [f"confirmed #{n} seen it" for n in (104, 105, 106)]
    answers += [f"Rejected {n}" for n in range(200, 208)]
    (tmp_path / "answers.txt").write_text("\ufeff# Ours\r\n" + "\r\n".join(answers))
    after = mine(REPORTS + jargon + races, "--feedback=answers.txt")
    assert [before[108]["flaky"], before[208]["flaky"]] == [False, True]
    assert [after[108]["flaky"], after[208]["flaky"]] == [True, False]
    assert [after[n]["basis"] for n in (100, 104, 107)] == ["label", "feedback", "score"]


@pytest.mark.parametrize(
    ("export", "feedback", "message"),
    [
        (b'{"number": 1}\n{"number": 2, "tit\n', "", "e.jsonl:2: not valid JSON"),
        (b'{"number": 1}\n\n{"number": 2', "", "e.jsonl:3: not valid JSON"),
        (b'{"number": 1}\n{"title": "x"}\n', "", 'e.jsonl:2: an item has no "number"'),
        (b"[" * 100_000, "", "e.jsonl:1: not valid JSON"),
        ('{"number": 1}'.encode("utf-16"), "", "UTF-16"),
        (b"", "confirmed 1\nmaybe 2", "f.txt:2: expected"),
        (b"", "confirmed 1\nrejected 1", "f.txt:2: #1 is both"),
    ],
    ids=range(7),
)
def test_bad_input_is_named(detector, tmp_path, export, feedback, message):
    (tmp_path / "e.jsonl").write_bytes(export)
    (tmp_path / "f.txt").write_text(feedback)
    assert message in detector("mine", "e.jsonl", "--feedback=f.txt", status=1).stderr


def test_a_title_cannot_steer_the_terminal_or_the_runner(detector, tmp_path):
    (tmp_path / "e.jsonl").write_text(lines([report(1, "flaky test\x1b[2J\n::error::x ##[group]")]))
    output = detector("mine", "e.jsonl").stdout
    assert output.startswith("1 of 1 report is about flakiness.")
    assert not any(piece in output for piece in ("\x1b", "\n::", "##["))


def test_embeddings_count_and_are_batched_and_cached(mine, model):
    def embed(text):
        alike = any(word in text.lower() for word in ("gremlin", "fail", "stable", "race"))
        return [float(alike), float(not alike), 0.1]

    model.embed = embed
    token = "ghp_" + "a1B2" * 9
    reports = [report(1, "Gremlins"), report(2, "Goblins", f"with {token}")]
    results = mine(reports, "--embedding-model=tiny", env=model.env)
    assert results[1]["score"] > 1.5 * results[2]["score"]
    batches = [body["input"] for body in model.bodies("/v1/embeddings")]
    assert len(batches) < 10 and token not in str(batches)

    model.requests.clear()
    mine([*reports, report(3, "Trolls")], "--embedding-model=tiny", env=model.env)
    assert [body["input"] for body in model.bodies("/v1/embeddings")] == [["Trolls"]]


def test_embeddings_that_arrived_before_a_failure_are_kept(detector, tmp_path, model):
    (tmp_path / "e.jsonl").write_text(lines(REPORTS))
    command = ["mine", "e.jsonl", "--embedding-model=tiny"]
    model.embed = lambda text: [] if text == OTHERS[-1][0] else [1.0, len(text)]
    assert "one vector" in detector(*command, env=model.env, status=1).stderr
    model.requests.clear()
    model.embed = lambda text: [1.0, len(text)]
    detector(*command, env=model.env)
    assert len(model.requests) == 1


def test_a_chat_model_decides_the_best_candidates(mine, model):
    def chat(body):
        flaky = "Gremlins" in body["messages"][-1]["content"]
        return {"reasoning": "", "flaky": flaky, "cause": "clock" if flaky else "unknown"}

    model.chat = chat
    reports = [report(1, "Flaky test"), report(2, "Gremlins fail the tests"), report(3, "Add docs")]
    results = mine(reports, "--llm-model=m", "--candidates=2", env=model.env)
    assert [(r["flaky"], r["cause"], r["basis"]) for r in results.values()] == [
        (False, "unknown", "model"),
        (True, "clock", "model"),
        (False, "unknown", "score"),
    ]
    model.chat = lambda body: error(401, "no")
    assert flagged(mine(reports, "--llm-model=other", env=model.env)) == {1}


def test_evaluate_chooses_its_threshold_on_other_records(detector, tmp_path):
    def write(name, titles):
        records = [{"title": title, "flaky": flaky} for title, flaky in titles]
        (tmp_path / name).write_text(lines(records))

    write("tune.jsonl", [("Skip the cart test", True), ("Add a logo", False), ("Tidy up", False)])
    write("scored.jsonl", [("Skip the tax test", True), ("New icons", False), ("", True)])

    def mcc(*arguments):
        result = json.loads(
            detector("evaluate", "scored.jsonl", "--format=json", *arguments).stdout
        )
        assert (result["task"], result["examples"]) == ("mining", 2)
        return result["mcc"]

    assert (mcc(), mcc("--tune=tune.jsonl")) == (0, 1)
