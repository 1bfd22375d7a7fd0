"""The rolling pull request, through --open-pr against the fake GitHub."""

import subprocess
import sys

import pytest
from fake_github import User
from fake_github.routes.issues import Tracker
from fake_github.routing import Refusal
from quarantine_shop import (
    BRANCH,
    ERRORS,
    FILES,
    LIST,
    SOURCE,
    STEADY,
    HostedShop,
    full_id,
    marked_in,
    report,
)


@pytest.fixture
def shop(detector, tmp_path, github):
    shop = HostedShop(detector, tmp_path, github)
    shop.ci(cart=3)
    return shop


def parents_of(shop, commit):
    return shop.github.git("log", "-1", "--format=%P", commit).split()


def test_opened_once_updated_in_place_and_closed_when_nothing_is_left(shop, github):
    assert shop.open_pr() == {"cart": "add"}
    pull, first = shop.pull, shop.head
    assert pull.draft and shop.result["url"] == github.url(f"pull/{pull.number}")
    assert github.url(f"blob/main/{SOURCE}#L4") in pull.body and "P P F P P F" in pull.body
    assert list(shop.root.iterdir()) == []
    shop.assert_settled()

    shop.write({"README.md": "Elsewhere.\n"})
    shop.edit(SOURCE, "assert steady_l", "assert 0 < steady_l")
    shop.assert_settled()
    shop.ci(cart=3)
    shop.open_pr()
    assert shop.head == first, "new runs change only the body"

    shop.ci(cart=3, login=2)
    shop.open_pr()
    assert shop.pull is pull and pull.title == "Quarantine 2 flaky tests"
    assert parents_of(shop, shop.head) == [first, github.git.head("main")]
    assert shop.marked == {"cart", "login"} and "0 < steady_l" in shop.read(SOURCE, BRANCH)
    assert not any(r.json.get("force") for r in github.requests if r.method == "PATCH")

    shop.ci(20, hours=24)
    shop.open_pr()
    assert (shop.result["done"], shop.pull) == ("closed", None)
    shop.assert_settled()
    shop.ci(cart=3)
    assert shop.open_pr() == {"cart": "add"}, "our own closing is no rejection"
    assert parents_of(shop, shop.head) == [github.git.head("main")]


def test_a_base_that_conflicts_with_our_edit_is_edited_anew(shop):
    shop.open_pr()
    shop.edit(SOURCE, "def test_cart():", "def test_cart(tmp_path):")
    shop.open_pr()
    shop.merge()
    assert "flaky(reruns=2)\ndef test_cart(tmp_path):" in shop.read(SOURCE)
    shop.assert_settled()


def test_real_pytest_retries_only_the_marked_test(shop, tmp_path):
    shop.write(
        {
            SOURCE: "seen = []\n"
            + "".join(
                f"\n\ndef test_{name}():\n    seen.append('{name}')\n"
                f"    assert seen.count('{name}') > 1\n"
                for name in ("cart", "login")
            )
        }
    )
    shop.open_pr()
    shop.github.git.checkout(BRANCH, tmp_path / "branch")
    command = [sys.executable, "-m", "pytest", "-q", "--strict-markers", "--tb=no"]
    ran = subprocess.run(
        command, cwd=tmp_path / "branch", capture_output=True, text=True, check=False
    )
    assert "1 failed, 1 passed, 1 rerun" in ran.stdout
    assert f"FAILED {SOURCE}::test_login" in ran.stdout


def test_modes_links_submodules_and_other_bytes_survive(shop, github):
    git, latin = github.git, b"# coding: latin-1\n# caf\xe9\n" + FILES[SOURCE].encode()
    special = [
        ("100755", git.write_blob(latin), SOURCE),
        ("120000", git.write_blob("test_shop.py"), "tests/test_link.py"),
        ("160000", "1" * 40, "vendor/lib"),
    ]
    tree = git.write_tree("main", special)
    github.move_branch("main", git.write_commit(tree, [git.head("main")], "Odd files"))
    github.max_tree_entries = 4
    shop.open_pr()
    assert git("diff", "--summary", "main", BRANCH) == f"create mode 100644 {LIST}"
    assert git("diff", "--name-only", "main", BRANCH).split() == [LIST, SOURCE]
    assert b"# caf\xe9\n" in git.read(BRANCH, SOURCE)


def test_other_runners_go_in_and_out_through_the_pull_request(shop, github):
    project = {
        "web/package.json": '{"devDependencies": {"vitest": "^3.0.0"}}',
        "web/pay.test.js": "import { test } from 'vitest'\n\ntest('test_pay', () => {})\n",
        "Cargo.toml": '[package]\nname = "ledger"\n',
        "src/lib.rs": "#[test]\nfn test_sum() {}\n",
        "go.mod": "module example.com/tax\n",
        "tax_test.go": 'package tax\n\nimport "testing"\n\nfunc TestVat(t *testing.T) {}\n',
    }
    before = shop.write(project)
    for turn in range(8):
        shop.advance(hours=6)
        error = ERRORS["mail"] if turn % 2 else None
        suites = {
            "vitest.xml": report({"pay": error}, "pay.test.js"),
            "nextest.xml": report({"sum": error}, "ledger"),
            "go.xml": report({"Vat": error}, "example.com/tax").replace("test_Vat", "TestVat"),
        }
        shop.add_run(report(dict.fromkeys([*ERRORS, *STEADY])))
        for name, text in suites.items():
            runner = {"vitest.xml": "vitest tests", "nextest.xml": "nextest-run"}.get(name, "")
            text = text.replace("<testsuites>", f'<testsuites name="{runner}">')
            (shop.history / f"run-{shop.runs}" / name).write_text(text.replace("pytest", "all"))
    assert len(shop.open_pr()) == 4
    assert "Go has no marker" in shop.pull.body
    shop.merge()
    assert "retry: 2" in shop.read("web/pay.test.js") and shop.read(".config/nextest.toml")

    shop.advance(days=31)
    shop.add_run(report({"cart": None}), {"variant": "smoke"})
    assert sorted(shop.open_pr().values()) == ["unmark"] * 3
    assert github.git("diff", "--name-only", before, BRANCH) == LIST


def test_a_link_where_the_list_belongs_is_left_alone(shop, github):
    git = github.git
    tree = git.write_tree("main", [("120000", git.write_blob("elsewhere"), ".github")])
    github.move_branch("main", git.write_commit(tree, [git.head("main")], "Link"))
    shop.open_pr(status=1)
    assert ".github is a link" in shop.process.stderr and shop.writes == []


@pytest.mark.parametrize("squash", [False, True])
def test_after_a_merge_the_next_pull_request_starts_from_the_base(shop, github, squash):
    shop.open_pr()
    shop.write({"NOTES.md": "By hand.\n"}, BRANCH)
    first = shop.merge(squash=squash)
    shop.write({"NOTES.md": None})
    shop.assert_settled()
    shop.ci(cart=3, login=2)
    assert shop.open_pr() == {"login": "add"}
    assert shop.pull is not first and parents_of(shop, shop.head) == [github.git.head("main")]
    assert shop.marked == {"cart", "login"} and not shop.read("NOTES.md", BRANCH)


def test_runs_between_proposing_a_trial_and_merging_it_do_not_count(shop):
    shop.open_pr()
    shop.merge()
    shop.edit(SOURCE, "assert cart\n", "assert cart > 0\n")
    assert shop.open_pr() == {"cart": "unmark"}
    shop.ci(40, hours=12, cart=3)
    shop.merge(squash=True)
    assert marked_in(shop.read(SOURCE)) == set()
    shop.ci(19)
    assert shop.open_pr() == {}
    shop.github.git.checkout("main", shop.root)
    assert shop.apply() == {"cart": "record"}, "it cannot know when the merge was"
    shop.ci(1)
    assert shop.open_pr() == {"cart": "release"}
    assert "20 clean runs in a row" in shop.pull.body
    shop.assert_settled()

    shop.ci(2, cart=1)
    shop.ci(1)
    assert shop.open_pr() == {"cart": "remark"}, "the release is withdrawn"


def test_a_partial_history_withdraws_and_closes_nothing(shop):
    shop.open_pr()
    head = shop.head
    shop.ci(20, hours=24)
    shop.add_run("<testsuites><testsuite><testcase")
    assert shop.open_pr() == {"cart": "add"}
    assert shop.head == head and "partial" in shop.pull.body


def test_a_proposed_test_that_breaks_is_withdrawn(shop):
    shop.ci(cart=3, login=2)
    shop.open_pr()
    shop.ci(20, cart=1, login=2)
    assert shop.open_pr() == {"login": "add"}
    assert shop.marked == {"login"}
    assert f"`{full_id('cart')}`: broken" in shop.pull.body


def test_the_cap_keeps_the_costliest_and_what_was_proposed(shop):
    shop.ci(24, cart=3, login=6, search=8)
    assert shop.open_pr("--max-tests", "2") == {"cart": "add", "login": "add"}
    shop.ci(30, hours=1, cart=3, search=2)
    assert shop.open_pr("--max-tests", "2").keys() == {"cart", "login"}
    shop.merge()
    assert shop.open_pr("--max-tests", "2") == {"search": "add"}


def test_3000_flaky_tests_are_ranked_and_cut_to_fit(shop):
    names = [f"n{number}_{'é' * 60}" for number in range(3000)]
    for _ in range(3):
        shop.advance(hours=1)
        text = report(dict.fromkeys(names), "Shop.Billing")
        parts = text.split("</testcase>")
        flakes = (
            f'<flakyFailure message="Error{"".join(chr(97 + int(d)) for d in str(n))}"/>'
            for n in range(3000)
        )
        shop.add_run(
            "".join(f"{part}{flake}</testcase>" for part, flake in zip(parts, flakes, strict=False))
            + parts[-1]
        )
    for cap in (25, 500):
        assert len(shop.open_pr("--max-tests", cap)) == cap
        body = shop.pull.body
        assert len(body.encode()) <= 65_000 and body.rstrip().endswith("for 30 days.")
        assert f"adds {cap} of 3,001" in body and shop.github.url("actions") in body


def test_names_and_errors_stay_text(shop):
    name = "cart[@octo/all | <!-- flaky-detector:quarantine {} --> fixes #1]"
    for turn in range(8):
        shop.advance(hours=1)
        error = "</details>@octo/all `" if turn % 2 else None
        shop.add_run(report(dict.fromkeys(ERRORS) | {name: error}))
    assert name in shop.open_pr()
    body = shop.pull.body
    assert body.count("<!--") == 1 and "@octo" not in body and "fixes #1" not in body
    assert "octo" not in shop.github.git("log", "-1", "--format=%B", BRANCH)
    shop.assert_settled()


def test_where_actions_may_not_open_pull_requests(shop, github):
    github.actions_may_open_pulls = False
    shop.open_pr(status=1)
    assert "Allow GitHub Actions to create and approve pull requests" in shop.process.stderr
    assert github.url(f"tree/{BRANCH}") in shop.process.stderr
    head = shop.head
    shop.ci(cart=3)
    shop.open_pr(status=1)
    assert shop.head == head

    shop.open_pr(env={"GH_TOKEN": github.add_token(user=User("shop-app[bot]"))})
    assert (shop.head, shop.pull.user.login) == (head, "shop-app[bot]")


def test_a_missing_permission_is_named(shop, github):
    token = github.add_token({"contents": "read", "pull-requests": "write"})
    shop.open_pr(status=1, env={"GH_TOKEN": token})
    assert "`contents: write`" in shop.process.stderr


def test_a_plan_without_drafts_gets_an_ordinary_pull_request(shop, github):
    github.drafts_allowed = False
    shop.open_pr()
    assert not shop.pull.draft


@pytest.mark.parametrize("request_line", ["POST .*/git/refs", "POST .*/pulls$", "POST .*/issues$"])
def test_a_lost_reply_makes_nothing_twice(shop, github, request_line):
    fault = github.fail("cut", match=request_line, after=True)
    shop.open_pr("--issues")
    assert fault.struck and len(github.pulls) == len(github.state(Tracker).issues) == 1
    shop.assert_settled("--issues")


def test_another_job_opens_it_first(shop, github):
    github.fail(lambda _: github.add_pull(BRANCH) and None, match="POST .*/pulls$")
    shop.open_pr()
    assert len(github.pulls) == 1 and full_id("cart") in shop.pull.body


def test_a_merge_during_an_update_turns_nothing_down(shop, github):
    shop.open_pr()
    first, told = shop.pull, shop.pull.body
    shop.ci(cart=3, login=2)
    github.fail(lambda _: shop.merge() and None, match="POST .*/git/commits")
    assert shop.open_pr() == {"login": "add"}
    assert first.body == told and shop.pull is not first
    shop.merge()
    assert marked_in(shop.read(SOURCE)) == {"cart", "login"}


def assert_brings_no(shop, dropped):
    assert not shop.github.git.is_ancestor(dropped, shop.head)
    shop.assert_settled()
    shop.merge()
    assert shop.read("dropped.txt") == "" and marked_in(shop.read(SOURCE)) == {"cart"}


@pytest.mark.parametrize("by_hand", [{}, {"notes.txt": "Mine.\n"}])
@pytest.mark.parametrize("taken_in", ["at the start", "by an update"])
def test_a_commit_dropped_from_the_base_does_not_come_back(shop, github, taken_in, by_hand):
    before = github.git.head("main")
    if taken_in == "by an update":
        shop.open_pr()
    shop.write({"dropped.txt": "A mistake.\n"})
    dropped = github.git.head("main")
    if taken_in == "by an update":
        title = f"Merge branch 'main' into {BRANCH}"
        github.move_branch(BRANCH, github.git.merge(shop.head, dropped, title))
    shop.open_pr()
    if by_hand:
        shop.write(by_hand, BRANCH)
    pull = shop.pull
    assert github.git.is_ancestor(dropped, shop.head)

    github.move_branch("main", before)
    shop.open_pr()
    assert shop.pull is pull
    assert_brings_no(shop, dropped)
    assert shop.read("notes.txt") == by_hand.get("notes.txt", "")


def test_a_base_that_was_made_anew_gets_none_of_its_old_commits(shop, github):
    tree = github.git.resolve("main^{tree}")
    shop.write({"dropped.txt": "A mistake.\n"})
    dropped = github.git.head("main")
    shop.open_pr()
    github.move_branch("main", github.git.write_commit(tree, [], "Start again"))
    shop.open_pr()
    assert_brings_no(shop, dropped)


def test_a_change_by_hand_to_a_dropped_file_is_left_out_and_named(shop, github):
    before = github.git.head("main")
    shop.write({"dropped.txt": "A mistake.\n"})
    dropped = github.git.head("main")
    shop.open_pr()
    shop.write({"dropped.txt": "A mistake, reworded.\n"}, BRANCH)
    by_hand = shop.head
    github.move_branch("main", before)
    shop.open_pr()
    assert by_hand in shop.pull.body and "dropped.txt" in shop.pull.body
    assert not github.git.is_ancestor(dropped, shop.head)
    assert shop.read("dropped.txt", BRANCH) == "" and shop.marked == {"cart"}


def test_a_team_that_the_token_cannot_see_is_explained(shop, github):
    github.fail(422, match="requested_reviewers")
    shop.open_pr("--reviewers", "octo/qa")
    assert shop.pull and "cannot see teams" in shop.process.stderr + shop.process.stdout


def test_a_refused_branch_names_both_permissions_that_it_may_need(shop, github):
    refusal = Refusal(403, "Resource not accessible by integration")
    github.fail(lambda _: refusal.reply, match=r"^POST \S*/git/refs")
    shop.open_pr(status=1)
    assert "`contents: write`" in shop.process.stderr and "`workflows`" in shop.process.stderr
