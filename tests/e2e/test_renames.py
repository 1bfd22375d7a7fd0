"""A test that the default branch renames or moves keeps its history, entry, marker and issue."""

import json
import shutil
import subprocess
import sys

import pytest
from fake_github.routes.issues import Tracker
from projects import Project
from quarantine_shop import FILES, LIST, MARKER, SOURCE, HostedShop
from shop import NO_WAITING
from stories import case, error, passing, suite

CART = """def test_pays(cart):
    receipt = cart.pay("card")
    assert receipt.total == 42
"""
ROWS = """@pytest.mark.parametrize("code", ["a", "b"])
def test_coupon(cart, code):
    assert cart.redeem(code)
"""
OTHERS = "".join(f"\n\ndef test_{number}():\n    assert check({number})\n" for number in range(8))
NEW_TEST = "def test_pays(bank):\n    assert not bank.refuses(transfer(100))\n"
PATH = "tests/test_cart.py"
OLD, NEW = "tests.test_cart::test_pays", "tests.test_cart::test_checks_out"


def report(tests, failing=None):
    """The failure's trace names the test's file and function, as a real one does."""

    def one(test):
        module, name = test.split("[")[0].split("::")
        path = "/".join(part for part in module.split(".") if part.islower()) + ".py"
        trace = f'  File "{path}", line 2, in {name}\n    cart.pay()\nTimeoutError: no answer'
        return case(test, error(trace, "TimeoutError: no answer") if test == failing else "")

    return suite(*map(one, tests), name="pytest")


def others(module="tests.test_cart"):
    return [f"{module}::test_{number}" for number in range(8)]


class Repository:
    """A project on the fake GitHub, whose steps have a checkout with no git."""

    def __init__(self, github, runner):
        self.github, self.runner = github, runner

    def step(self, run, tests, failing=None, inputs=None, **options):
        shutil.rmtree(self.runner.workspace)
        self.github.git.checkout(run.pull.head_sha if run.pull else run.sha, self.runner.workspace)
        self.runner.write({"junit.xml": report(tests, failing)})
        self.github.advance(hours=1)
        return self.runner.step(run, NO_WAITING | (inputs or {}), **options)

    def push(self, files, tests, **options):
        return self.step(self.github.add_run("push", sha=self.github.push(files)), tests, **options)

    def flakes(self, files, tests, flaky):
        self.github.push(files)
        for number, letter in enumerate("PFPPFPPFPP"):
            run = self.github.add_run("push", sha=self.github.push({"notes": str(number)}))
            text = report(tests, flaky if letter == "F" else None)
            self.github.add_artifact(run, "junit", {"junit.xml": text})
            self.github.advance(hours=1)
        self.push({"notes": ""}, tests)

    def blame(self, tests, failing, files=None):
        pull = self.github.add_pull(f"change-{len(self.github.pulls)}", files)
        step = self.step(self.github.add_run("pull_request", pull=pull), tests, failing)
        return step.report["failures"][0]["blame"]


@pytest.fixture
def repository(github, runner):
    made = Repository(github, runner)
    made.flakes({PATH: CART + OTHERS}, [OLD, *others()], OLD)
    return made


def comparisons(step):
    return sum("/compare/" in str(request) for request in step.api_requests)


def flaky(step):
    return [test["id"] for test in step.report["tests"] if test["status"] == "flaky"]


RENAMED = CART.replace("test_pays", "test_checks_out")
IN_CLASS = "class TestPaying:\n" + "".join(
    f"    {line}\n" for line in CART.replace("(cart)", "(self, cart)").splitlines()
)


@pytest.mark.parametrize(
    ("files", "module", "now"),
    [
        ({PATH: RENAMED + OTHERS}, "tests.test_cart", NEW),
        ({PATH: IN_CLASS + OTHERS}, "tests.test_cart", "tests.test_cart.TestPaying::test_pays"),
        ({PATH: OTHERS, "tests/test_pay.py": CART}, "tests.test_cart", "tests.test_pay::test_pays"),
        (
            {PATH: None, "tests/shop/test_basket.py": CART + OTHERS},
            "tests.shop.test_basket",
            "tests.shop.test_basket::test_pays",
        ),
    ],
)
def test_a_known_flake_stays_known(repository, files, module, now):
    tests = [now, *others(module)]
    step = repository.push(files, tests)
    assert (flaky(step), comparisons(step)) == ([now], 1)
    assert repository.blame(tests, now) == "flaky"


def test_only_a_push_that_loses_and_gains_tests_costs_a_comparison(repository):
    more = "\n\ndef test_more():\n    assert more()\n"
    added = "tests.test_cart::test_more"
    assert comparisons(repository.push({PATH: CART + OTHERS + more}, [OLD, *others(), added])) == 0
    # Another shard has the tests that this one lacks.
    files = {"tests/test_new.py": more}
    assert comparisons(repository.push(files, [OLD, "tests.test_new::test_more"])) == 0
    assert comparisons(repository.push({PATH: OTHERS + more}, [*others(), added])) == 0
    counts = [
        comparisons(
            repository.push({f"tests/test_{name}.py": more}, [f"tests.test_{name}::test_more"])
        )
        for name in "ab"
    ]
    assert counts == [1, 0], "a deleted test is asked about once"


def test_a_rename_is_found_past_a_cancelled_run_and_a_run_of_other_shards(repository):
    repository.push({"notes": "other shards"}, others()[:3])
    repository.github.push({PATH: RENAMED + OTHERS})
    assert flaky(repository.push({"notes": "later"}, [NEW, *others()[5:]])) == [NEW]


def test_a_comparison_that_fails_is_made_by_the_next_run(repository, github):
    github.fail(502, match="/compare/", times=99)
    step = repository.push({PATH: RENAMED + OTHERS}, [NEW, *others()])
    github.heal()
    assert flaky(step) == [OLD] and "were renamed" in step.log
    assert flaky(repository.push({"notes": "later"}, [NEW, *others()])) == [NEW]


def test_a_new_test_inherits_neither_a_place_nor_a_name(repository):
    replaced = NEW_TEST.replace("test_pays", "test_transfers")
    other = "tests.test_cart::test_transfers"
    repository.push({PATH: replaced + OTHERS + "\n\n" + RENAMED}, [other, *others(), NEW])
    assert repository.blame([other, *others(), NEW], other) == "new"

    tests = [other, *others(), NEW, OLD]
    step = repository.push({PATH: "\n\n".join([replaced + OTHERS, RENAMED, NEW_TEST])}, tests)
    assert flaky(step) == [NEW]
    assert repository.blame(tests, OLD) == "new"


def test_a_pull_request_renames_nothing(repository):
    assert repository.blame([NEW, *others()], NEW, {PATH: RENAMED + OTHERS}) == "new"
    assert flaky(repository.push({"notes": "later"}, [OLD, *others()])) == [OLD]


def test_the_command_line_follows_each_row_and_a_merge_keeps_what_it_found(story, tmp_path):
    project = Project(tmp_path)

    def run(function, failing=None):
        rows = [f"tests.test_cart::{function}[{row}]" for row in "ab"]
        story.add(report([*rows, *others()], failing), commit=project.git("rev-parse", "HEAD"))

    project.commit({PATH: ROWS + OTHERS})
    for number in range(6):
        run("test_coupon", "tests.test_cart::test_coupon[b]" if number % 2 else None)
    for function in ("test_voucher", "test_redeems"):
        project.commit({PATH: ROWS.replace("test_coupon", function) + OTHERS})
        run(function)
    now = "tests.test_cart::test_redeems[b]"
    assert story.flaky() == ["tests.test_cart::test_coupon[b]"], "the reports alone cannot tell"

    story.detector("merge", story.history, "-o", "all.fdh", "--repo-root", project.root)
    for arguments in ([story.history, "--repo-root", project.root], ["all.fdh"]):
        scanned = json.loads(story.detector("scan", *arguments, "--format=json").stdout)
        assert [test["id"] for test in scanned["tests"]] == [now]
        old = "tests.test_cart::test_coupon[b]"
        explained = json.loads(story.detector("explain", old, *arguments, "--format=json").stdout)
        assert (explained["id"], len(explained["executions"])) == (now, 8)
        assert [(one["from"][22:], one["found_in"]) for one in explained["renames"]] == [
            ("coupon[b]", "source"),
            ("voucher[b]", "source"),
        ]
    assert (
        "test_voucher[b]\n      renamed in run 8"
        in story.detector("explain", now, "all.fdh").stdout
    )


@pytest.mark.parametrize(
    ("after", "facts", "follows"),
    [
        (passing("shop.B", 6), {}, True),
        (passing("shop.B", 6) + passing("shop.C", 6), {}, False),
        (passing("shop.B", 7), {}, False),
        (passing("shop.B", 6), {"job": "another"}, False),
        (passing("shop.B", 6), {"shard": "2"}, False),
        (passing("shop.B", 6), {"pull_request": 5, "branch": "topic"}, False),
    ],
)
def test_the_reports_alone_show_only_that_a_whole_class_has_moved(story, after, facts, follows):
    steady = passing("shop.Rest", 20) + passing("shop.A", 5, first=1)
    story.flaking(
        suite(*steady, case("shop.A::test_0")),
        suite(*steady, case("shop.A::test_0", error("late"))),
    )
    story.add(suite(*steady[:20], *after), **facts)
    assert story.flaky() == ["shop.B::test_0" if follows else "shop.A::test_0"]


@pytest.mark.parametrize(("left", "ground"), [([], "known-flake"), (["a"], "unknown-error")])
def test_errors_follow_a_renamed_file_that_no_id_names(story, tmp_path, left, ground):
    def jest(file=None):
        trace = f"Error: no answer\n    at Object.<anonymous> (/app/{file}.test.js:2:3)"
        return suite(case("cart pays::cart pays", error(trace) if file else ""), name="jest")

    for name in ["b", *left]:
        (tmp_path / f"{name}.test.js").write_text("")
    assert story.flaking(jest(), jest("a")).grounds(jest("b")) == [ground]


@pytest.fixture
def quarantined(detector, tmp_path, github):
    """Its quarantine of `test_cart` is merged."""
    shop = HostedShop(detector, tmp_path, github)
    shop.write({"CODEOWNERS": "* @ada\n/tests/basket/ @bo\n"})
    shop.ci(cart=3, metadata={"commit": github.git.head("main")})
    shop.open_pr("--issues")
    shop.merge()
    shop.ci(1, metadata={"commit": github.git.head("main")})
    return shop


def move_cart(shop):
    moved = "tests/basket/test_shop.py"
    commit = shop.write(
        {SOURCE: None, moved: shop.read(SOURCE).replace("test_cart", "test_basket")}
    )
    names = [line[4:-3] for line in shop.read(moved).splitlines() if line.startswith("def ")]
    shop.advance(hours=1)
    shop.add_run(report([f"tests.basket.test_shop::{name}" for name in names]), {"commit": commit})
    subprocess.run(["git", "clone", "-qn", shop.github.git.path, shop.root], check=True)
    return moved


def test_the_entry_the_marker_and_the_issue_follow(quarantined, github):
    shop, issues = quarantined, github.state(Tracker).issues
    before = shop.entries["cart"]
    moved = move_cart(shop)
    assert shop.open_pr("--issues") == {"basket": "rename"}
    assert shop.result["changes"][0]["former_id"] == before["id"]
    assert "It was listed as" in shop.pull.body
    entry = shop.proposed["basket"]
    assert list(shop.proposed) == ["basket"]
    assert (entry["date"], entry["file"], entry["owner"]) == (before["date"], moved, "@bo")
    [issue] = issues.values()
    assert issue.state == "open" and "test_basket" in issue.title
    shop.assert_settled("--issues")

    shop.merge()
    assert shop.open_pr("--issues") == {} and len(issues) == 1
    shop.edit(moved, "assert cart", "assert cart > 0")
    assert shop.open_pr("--issues") == {"basket": "unmark"}
    shop.merge()
    assert MARKER not in shop.read(moved) and "import pytest" not in shop.read(moved)


def test_a_rename_that_was_turned_down_waits_and_the_entry_still_excuses(quarantined, github):
    shop = quarantined
    move_cart(shop)
    shop.open_pr()
    github.close_pull(shop.pull)
    assert shop.open_pr() == {} and shop.pull is None
    (shop.root / "list.json").write_text(shop.read(LIST))
    listed = shop.scan("--format=json", "--quarantine-list", shop.root / "list.json")
    [test] = json.loads(listed.stdout)["tests"]
    assert test["id"].endswith("test_basket") and test["quarantine"].startswith("quarantined")


@pytest.mark.once
@pytest.mark.parametrize(("edit", "status"), [("", 0), ("    assert True\n", 3)])
def test_run_does_not_blame_a_change_for_a_flake_that_it_only_moves(tmp_path, edit, status):
    flake = (
        "def test_flake():\n    with open(os.environ['COUNTS'] + '/n', 'a') as file:\n"
        "        file.write('.')\n        assert file.tell() != 1\n"
    )
    project = Project(tmp_path, {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    project.commit({"test_a.py": FILES[SOURCE] + "\n\n" + flake})
    moved = "import os\n\n\n" + flake.replace("test_flake", "test_moved") + edit
    project.commit({"test_a.py": FILES[SOURCE], "test_b.py": moved}, branch="change")
    project.run(sys.executable, "-m", "pytest", flags=["--repeats=2"], status=status)


MARKED = {
    "jest": (
        {"package.json": '{"devDependencies": {"jest": "^29"}}'},
        "cart.test.js",
        "describe('cart', () => {\n  it('pays', () => {\n    buy();\n  });\n});\n",
        "cart pays::cart pays",
    ),
    "JUnit Jupiter": (
        {"pom.xml": "<project><artifactId>junit-pioneer</artifactId></project>"},
        "src/test/java/shop/CartTest.java",
        "package shop;\n\nimport org.junit.jupiter.api.Test;\n\n"
        "class CartTest {\n  @Test\n  void pays() {\n    buy();\n  }\n}\n",
        "shop.CartTest::pays",
    ),
    "nextest-run": (
        {"Cargo.toml": '[package]\nname = "shop"\n', ".config/nextest.toml": "[store]\n"},
        "src/lib.rs",
        "#[test]\nfn pays() {\n    buy();\n}\n",
        "shop::pays",
    ),
}


@pytest.mark.parametrize("dialect", MARKED)
def test_a_marker_that_followed_its_test_comes_off_cleanly(story, tmp_path, dialect):
    files, path, source, test = MARKED[dialect]
    project = Project(tmp_path).commit(files | {path: source})

    def run(name, failed=""):
        text = suite(case(test.replace("pays", name), failed), name=dialect, root=dialect)
        story.add(text, commit=project.commit().git("rev-parse", "HEAD"))

    def apply():
        result = story.scan("--apply", "--repo-root", project.root)["quarantine"]
        return [change["change"] for change in result["changes"]]

    def edit(old, new):
        project.write({path: (project.root / path).read_text().replace(old, new)})

    for number in range(6):
        run("pays", error("late") if number % 2 else "")
    assert apply() == ["add"]
    run("pays")
    edit("pays", "settles")
    run("settles")
    assert (apply(), apply()) == (["rename"], [])
    assert "pays" not in project.git("grep", "-h", "")
    edit("buy", "order")
    assert apply() == ["unmark"]
    expected = files | {path: source.replace("pays", "settles").replace("buy", "order")}
    assert {name: (project.root / name).read_text() for name in expected} == expected


USERS = """def test_create(client):
    response = client.post("/users", json={"name": "ada"})
    assert response.status_code == 201
"""
ORDERS = """def test_create(client):
    response = client.post("/orders", json={"sku": "A1", "count": 2})
    assert response.status_code == 201
"""


def test_a_new_test_of_the_same_name_in_another_file_inherits_nothing(github, runner):
    repository = Repository(github, runner)
    old, new = "tests.test_cart::test_create", "tests.test_orders::test_create"
    repository.flakes({PATH: USERS + OTHERS}, [old, *others()], old)
    step = repository.push({PATH: OTHERS, "tests/test_orders.py": ORDERS}, [new, *others()])
    assert (flaky(step), repository.blame([new, *others()], new)) == ([old], "new")


def test_a_rename_that_is_reverted(github, runner):
    repository = Repository(github, runner)
    repository.flakes({PATH: CART + OTHERS}, [OLD, *others()], OLD)
    repository.push({PATH: RENAMED + OTHERS}, [NEW, *others()])
    assert flaky(repository.push({PATH: CART + OTHERS}, [OLD, *others()])) == [OLD]
    assert repository.blame([OLD, *others()], OLD) == "flaky"


SOUND = "def total():\n    return 3\n"
RACY = """import os


def total():
    with open(os.environ["COUNTS"] + "/n", "a") as file:
        file.write(".")
        return 3 if file.tell() % 2 == 0 else 2
"""
TOTAL = "from app import total\n\n\ndef test_total():\n    assert total() == 3\n"


@pytest.mark.parametrize("how", ["renamed", "moved"])
def test_run_blames_a_race_in_a_steady_test_that_the_change_also_moves(story, tmp_path, how):
    project = Project(tmp_path, {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    project.env["FLAKY_DETECTOR_NOW"] = "2026-03-08T00:00:00Z"
    project.commit({"app.py": SOUND, "test_a.py": TOTAL, "test_z.py": "def test_z():\n    pass\n"})
    for _ in range(100):
        story.add(suite(case("test_a::test_total"), case("test_z::test_z"), name="pytest"))
    project.commit({"app.py": RACY}, branch="change")
    if how == "renamed":
        project.commit({"test_a.py": TOTAL.replace("test_total", "test_sum")})
    if how == "moved":
        project.git("mv", "test_a.py", "test_b.py")
        project.git("commit", "-qm", "Move")
    flags = ["--history", story.history]
    result = project.run(sys.executable, "-m", "pytest", flags=flags, status=None)
    assert result.status == 3, (result.verdicts, result.log[-500:])
