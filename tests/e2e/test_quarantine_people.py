"""What people do to the quarantine pull request and its issues, and what they hear of it."""

import pytest
from fake_github import User
from fake_github.routes.issues import Tracker, add_issue, set_state
from quarantine_shop import (
    BRANCH,
    ERRORS,
    FILES,
    LIST,
    SOURCE,
    HostedShop,
    full_id,
    marked_in,
    without_entry,
    without_marker,
)

BOTH = {"cart": 3, "login": 2}


@pytest.fixture
def shop(detector, tmp_path, github):
    shop = HostedShop(detector, tmp_path, github)
    shop.write({".github/CODEOWNERS": "tests/ @octo/qa @ada\n"})
    shop.ci(**BOTH)
    return shop


@pytest.fixture
def proposed(shop):
    shop.open_pr()
    return shop


@pytest.fixture
def issues(github):
    return github.state(Tracker).issues


def take_out(shop, name, *paths):
    undo = {LIST: without_entry, SOURCE: without_marker}
    return shop.write({path: undo[path](shop.read(path, BRANCH), name) for path in paths}, BRANCH)


@pytest.mark.parametrize("compare_works", [True, False])
def test_a_persons_commit_survives_and_the_pull_request_rolls_on(proposed, github, compare_works):
    shop = proposed
    if not compare_works:
        github.fail(404, match="/compare/", times=99)
    shop.edit(SOURCE, "assert steady_a", "assert 0 < steady_a", BRANCH)
    shop.edit(LIST, '"state"', '"ticket": "OPS-7", "state"', BRANCH)
    theirs = shop.write({"logo.png": b"\x89PNG\0\xff", "README.md": None}, BRANCH)
    shop.open_pr()
    assert shop.head == theirs and "logo.png" in shop.pull.body

    for name, line in (("search", "steady_k"), ("mail", "steady_l")):
        shop.edit(SOURCE, f"assert {line}", f"assert 1 < {line}")
        shop.ci(**BOTH, **{name: 4})
        shop.open_pr()
        shop.assert_settled()
    shop.merge()
    assert github.git.is_ancestor(theirs, "main")
    assert marked_in(shop.read(SOURCE)) == shop.entries.keys() == ERRORS.keys()
    assert all(
        text in shop.read(SOURCE) for text in ("0 < steady_a", "1 < steady_k", "1 < steady_l")
    )
    assert shop.entries["cart"]["ticket"] == "OPS-7"
    assert github.git.read("main", "logo.png") == b"\x89PNG\0\xff" and not shop.read("README.md")


def test_a_persons_changes_keep_it_open(proposed):
    proposed.edit(SOURCE, "assert steady_a", "assert 0 < steady_a", BRANCH)
    proposed.ci(20, hours=24)
    assert proposed.open_pr() == {}
    assert proposed.pull and proposed.marked == set() and not proposed.read(LIST, BRANCH)
    assert proposed.read(SOURCE, BRANCH) == FILES[SOURCE].replace("t steady_a", "t 0 < steady_a")
    proposed.assert_settled()


def test_update_branch_is_no_change_by_hand(proposed, github):
    shop = proposed
    shop.edit(SOURCE, "assert steady_l", "assert 1 < steady_l")
    github.move_branch(BRANCH, github.git.merge(shop.head, github.git.head("main"), "Merge main"))
    shop.edit(SOURCE, "1 < steady_l", "2 < steady_l")
    shop.ci(**BOTH, mail=4)
    shop.open_pr()
    assert "2 < steady_l" in shop.read(SOURCE, BRANCH) and "by hand" not in shop.pull.body


def test_an_amended_commit_is_a_persons(proposed, github):
    shop, git = proposed, github.git
    message = git("log", "-1", "--format=%B", BRANCH)
    tree = git.write_tree(BRANCH, [("100644", git.write_blob("Mine.\n"), "NOTES.md")])
    github.move_branch(BRANCH, git.write_commit(tree, [git.head("main")], message))
    shop.ci(**BOTH, mail=4)
    shop.open_pr()
    assert shop.read("NOTES.md", BRANCH) == "Mine.\n" and "mail" in shop.marked


def test_a_conflict_with_the_base_loses_neither_side(proposed, github):
    shop = proposed
    shop.edit(SOURCE, "assert steady_l", "assert 1 < steady_l", BRANCH)
    tip = shop.edit(SOURCE, "assert steady_l", "assert 2 < steady_l")
    shop.ci(**BOTH, mail=4)
    assert "mail" in shop.open_pr()
    assert "1 < steady_l" in shop.read(SOURCE, BRANCH) and "mail" in shop.marked
    assert not github.git.is_ancestor(tip, BRANCH), "merging would undo the base's change"
    assert f"conflict with the base branch in `{SOURCE}`" in shop.pull.body
    assert "conflict" in shop.process.stderr
    shop.assert_settled()


def test_a_marker_that_a_person_tuned_stays(proposed):
    shop = proposed
    shop.edit(SOURCE, "reruns=2)\ndef test_cart", "reruns=5)\ndef test_cart", BRANCH)
    shop.ci(20, hours=24, login=2)
    assert shop.open_pr() == {"cart": "add", "login": "add"}
    assert "reruns=5)\ndef test_cart" in shop.read(SOURCE, BRANCH)
    shop.assert_settled()


def test_a_new_marker_never_goes_without_its_import(proposed):
    shop = proposed
    shop.write({SOURCE: FILES[SOURCE] + "# Reviewed.\n"}, BRANCH)
    shop.ci(**BOTH, mail=4)
    shop.open_pr()
    source = shop.read(SOURCE, BRANCH)
    assert source.endswith("# Reviewed.\n") and shop.marked == shop.proposed.keys()
    assert shop.marked == {"mail"} and "import pytest" in source


def test_a_commit_pushed_during_an_update_survives(proposed, github):
    proposed.ci(**BOTH, mail=4)
    github.fail(lambda _: proposed.write({"a.md": "A"}, BRANCH) and None, match="PATCH .*/git/refs")
    proposed.open_pr()
    assert proposed.read("a.md", BRANCH) == "A" and "mail" in proposed.marked


@pytest.mark.parametrize("ending", ["closed", "merged", "never opened"])
def test_a_commit_on_an_abandoned_branch_survives(shop, github, ending):
    if ending != "never opened":
        shop.open_pr()
        shop.merge(squash=True) if ending == "merged" else github.close_pull(shop.pull)
    theirs = shop.write({"NOTES.md": "Mine.\n"}, BRANCH)
    shop.ci(**BOTH, mail=4)
    shop.open_pr()
    assert github.git.is_ancestor(theirs, BRANCH) and shop.read("NOTES.md", BRANCH) == "Mine.\n"
    expected = {"mail"} if ending == "closed" else {"cart", "login", "mail"}
    assert shop.marked == shop.proposed.keys() == expected
    shop.assert_settled()


def test_an_abandoned_commit_that_conflicts_is_kept_in_history_and_named(proposed, github):
    shop = proposed
    theirs = shop.edit(SOURCE, "assert steady_l", "assert 1 < steady_l", BRANCH)
    github.close_pull(shop.pull)
    shop.edit(SOURCE, "assert steady_l", "assert 2 < steady_l")
    shop.ci(**BOTH, mail=4)
    assert shop.open_pr() == {"mail": "add"}
    assert github.git.is_ancestor(theirs, BRANCH) and "2 < steady_l" in shop.read(SOURCE, BRANCH)
    assert theirs in shop.pull.body


def test_a_fix_on_the_branch_stays_when_its_marker_is_withdrawn(proposed):
    shop = proposed
    shop.edit(SOURCE, "def test_login():", "def test_login(tmp_path):", BRANCH)
    shop.ci(20, hours=24, cart=2)
    assert shop.open_pr() == {"cart": "add"}
    assert shop.marked == {"cart"} and "test_login(tmp_path)" in shop.read(SOURCE, BRANCH)
    shop.assert_settled()


@pytest.mark.parametrize("body", [None, "Not now."])
def test_closing_turns_its_tests_down_for_30_days(proposed, github, body):
    shop = proposed
    shop.pull.body = body or shop.pull.body.replace("\n", "\r\n")
    github.close_pull(shop.pull)
    shop.ci(29, hours=24, **BOTH)
    shop.assert_settled()
    assert "turned down" in shop.process.stderr
    shop.ci(2, hours=24, **BOTH)
    assert shop.open_pr() == {"cart": "add", "login": "add"}


@pytest.mark.parametrize("paths", [[LIST], [SOURCE], [LIST, SOURCE]])
def test_taking_one_test_out_turns_it_down_for_30_days(proposed, github, paths):
    shop = proposed
    theirs = take_out(shop, "cart", *paths)
    assert shop.open_pr() == {"login": "add"}
    assert shop.marked == shop.proposed.keys() == {"login"}
    shop.ci(29, hours=24, **BOTH)
    assert shop.open_pr() == {"login": "add"}
    shop.ci(2, hours=24, **BOTH)
    shop.open_pr()
    assert shop.marked == shop.proposed.keys() == {"cart", "login"}
    assert github.git.is_ancestor(theirs, BRANCH)
    shop.assert_settled()


def test_taking_a_test_out_just_before_merging_counts(proposed):
    take_out(proposed, "cart", LIST, SOURCE)
    proposed.merge()
    proposed.ci(**BOTH)
    proposed.assert_settled()


def test_a_rejection_outlives_the_pull_request(proposed):
    shop = proposed
    take_out(shop, "cart", LIST, SOURCE)
    take_out(shop, "login", LIST)
    shop.open_pr()
    assert shop.result["done"] == "closed"
    shop.ci(29, hours=24, **BOTH)
    shop.assert_settled()
    shop.ci(2, hours=24, **BOTH)
    shop.open_pr()
    assert shop.marked == shop.proposed.keys() == {"cart", "login"}
    assert shop.read(SOURCE, BRANCH).count("import pytest") == 1


@pytest.mark.parametrize("write", range(1, 6))
def test_a_rejection_survives_a_job_that_stops_at_any_write(proposed, github, write):
    take_out(proposed, "cart", LIST)
    github.fail(400, match="^(POST|PATCH)", at=write)
    proposed.open_pr(status=1)
    assert proposed.open_pr() == {"login": "add"}
    assert proposed.marked == {"login"}


@pytest.mark.parametrize("from_fork", [True, False])
def test_a_strangers_copy_of_our_body_is_not_believed(proposed, github, from_fork):
    shop, copied = proposed, proposed.pull.body
    del github.pulls[shop.pull.number]
    github.close_pull(github.add_pull(BRANCH, fork=from_fork, user=User("stranger"), body=copied))
    assert shop.open_pr() == {"cart": "add", "login": "add"}


def test_a_personal_token_knows_its_own_pull_request(shop, github):
    env = {"GH_TOKEN": github.add_token(user=User("ada"))}
    shop.open_pr(env=env)
    github.close_pull(shop.pull)
    assert shop.open_pr(env=env) == {}


def test_owners_labels_and_reviewers_are_told_once(shop, github):
    github.state(Tracker).outsiders.add("ghost")
    flags = ("--labels", "ci, flaky", "--reviewers", "ghost,@ada", "--reviewers", "octo/leads")
    shop.open_pr(*flags)
    pull = shop.pull
    assert (pull.labels, pull.reviewers) == (["ci", "flaky"], ["ada", "leads"])
    assert "Could not ask ghost" in shop.process.stderr
    assert "\nOwners: @octo/qa\n" in pull.body, "ada was asked for a review"

    pull.labels.remove("ci")
    shop.ci(**BOTH, mail=4)
    shop.open_pr(*flags)
    assert (pull.labels, pull.reviewers) == (["flaky"], ["ada", "leads"])


def test_a_group_has_one_issue_which_tells_the_owners(shop, github, issues):
    shared = dict.fromkeys(["search", "mail"], ERRORS["mail"])
    shop.ci(**BOTH, search=4, errors=shared)
    shop.open_pr("--issues")
    shop.ci(**BOTH, search=4, mail=3, errors=shared)
    shop.open_pr("--issues")
    assert len(issues) == 3
    group = issues[max(issues)]
    assert full_id("search") in group.body and full_id("mail") in group.body
    assert "Owners: @ada @octo/qa" in group.body and "Owners:" not in shop.pull.body
    assert f"tracked in #{group.number}" in shop.pull.body
    group.labels.clear()
    shop.assert_settled("--issues")


def test_owners_whom_the_pull_request_told_are_not_told_by_an_issue(proposed, issues):
    proposed.open_pr("--issues")
    assert [issue.body.count("Owners:") for issue in issues.values()] == [0, 0]


def test_an_issue_that_a_person_closed_reopens_only_on_a_later_flake(shop, github, issues):
    shop.open_pr("--issues")
    fixed, dismissed = issues.values()
    set_state(github, fixed, "closed")
    set_state(github, dismissed, "closed", "not_planned")
    shop.open_pr("--issues")
    assert fixed.state == "closed"
    shop.ci(**BOTH)
    shop.open_pr("--issues")
    assert [issue.state for issue in issues.values()] == ["open", "closed"]


def test_a_strangers_issue_is_not_taken_for_ours(shop, github, issues):
    shop.open_pr("--issues")
    ours = issues.pop(min(issues))
    copy = add_issue(github, User("stranger"), ours.title, ours.body, ours.labels)
    shop.ci(**BOTH)
    shop.open_pr("--issues")
    assert len(issues) == 3 and copy.body == ours.body


def test_disabled_issues_do_not_cost_the_pull_request(shop, github):
    github.state(Tracker).enabled = False
    shop.open_pr("--issues")
    assert shop.pull and "Could not keep the tracking issues" in shop.process.stderr
