"""`mine OWNER/REPO` against the fake GitHub."""

import json

import pytest
from fake_github import User
from fake_github.routes.issues import add_issue, set_state
from fake_model import FakeModel

BEFORE = "def test_other():\n    assert 1\n\n\ndef test_total():\n    start_cart()\n"
BEFORE += "    pass\n" * 5 + "    sleep(1)\n"


def file_issues(github, count, title="Wish"):
    issues = []
    for _ in range(count):
        github.advance(minutes=1)
        issues.append(add_issue(github, User("reporter"), title))
    return issues


@pytest.fixture
def mine(detector, github):
    def run(*arguments, env=None):
        github.requests.clear()
        command = ["mine", github.repository, "--format=json", *arguments]
        result = detector(*command, env=github.env | (env or {}))
        return json.loads(result.stdout) | {"stderr": result.stderr}

    return run


def test_a_second_run_asks_only_for_what_changed(mine, github):
    first, *_ = file_issues(github, 230)
    assert (mine()["read"], len(github.requests)) == (230, 3)
    github.advance(hours=1)
    first.title, first.updated_at = "TestSync is flaky", github.now
    file_issues(github, 1)
    result = mine()
    assert (result["read"], result["flaky"], result["reports"][0]["number"]) == (231, 1, 1)
    assert len(github.requests) == 1 and len(github.requests[0].reply.body) == 3


@pytest.mark.parametrize("limit", ["option", "quota"])
def test_a_reading_that_is_cut_short_goes_on_next_time(mine, github, limit):
    file_issues(github, 450)
    results = []
    while len(results) < 6 and not (results and results[-1]["complete"]):
        github.quota = 2 if limit == "quota" else 1000
        results.append(mine(*(["--max-requests=2"] if limit == "option" else [])))
    assert {item["number"] for item in results[0]["reports"]} == set(range(251, 451))
    assert "read only in part" in results[0]["stderr"]
    assert (results[-1]["read"], results[-1]["complete"]) == (450, True)


def test_a_damaged_cache_is_read_anew(mine, github, tmp_path):
    file_issues(github, 5)
    mine()
    (cache,) = (tmp_path / ".cache/flaky-detector/reports").iterdir()
    assert cache.parent.stat().st_mode & 0o077 == 0
    cache.write_text("".join(cache.read_text().splitlines(keepends=True)[:3]))
    result = mine()
    assert result["read"] == 5 and "damaged" in result["stderr"]


def test_a_missing_export_is_not_looked_for_on_github(detector, github):
    assert "data/x.jsonl" in detector("mine", "data/x.jsonl", env=github.env, status=1).stderr
    assert github.requests == []


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ([], {"only on Fridays", "+    wait_for_cart()", "start_cart"}),
        (["--text-context=description"], {"+    wait_for_cart()", "start_cart"}),
        (["--code-context=none"], {"only on Fridays"}),
        (
            ["--code-context=files"],
            {"only on Fridays", "+    wait_for_cart()", "start_cart", "test_other"},
        ),
    ],
)
def test_the_model_is_shown_the_chosen_context(mine, github, arguments, shown):
    (issue,) = file_issues(github, 1, "test_total is flaky")
    github.add_comment(issue.number, "only on Fridays")
    github.push({"tests/test_cart.py": BEFORE})
    after = {"tests/test_cart.py": BEFORE.replace("sleep(1)", "wait_for_cart()")}
    github.merge_pull(github.add_pull("fix", after, body=f"Closes #{issue.number}"))
    set_state(github, issue, "closed")
    with FakeModel() as model:
        model.chat = lambda body: {"reasoning": "", "flaky": True, "cause": "timing"}
        result = mine("--llm-model=m", "--candidates=1", *arguments, env=model.env)
    prompt = model.bodies()[0]["messages"][-1]["content"]
    pieces = {"only on Fridays", "+    wait_for_cart()", "start_cart", "test_other"}
    assert {piece for piece in pieces if piece in prompt} == shown
    assert (result["reports"][0]["cause"], result["reports"][0]["fixed_by"]) == ("timing", 2)
