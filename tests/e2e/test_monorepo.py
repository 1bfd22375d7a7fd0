"""Namesakes in the packages of one repository are different tests."""

import json
import sys

import pytest
from projects import Project, write
from quarantine_shop import LIST, MARKER
from shop import NO_WAITING
from stories import case, error, suite

HEALTH = "tests.test_api::test_health"
SOURCE = "def test_health():\n    pass\n\n\ndef test_version():\n    pass\n"
FILES = {"CODEOWNERS": "/packages/api/ @ada\n/packages/web/ @bo\n"} | {
    f"packages/{package}/{name}": text
    for package in ("api", "web")
    for name, text in {
        "tests/test_api.py": SOURCE,
        "pyproject.toml": '[project]\ndependencies = ["pytest-rerunfailures"]\n',
    }.items()
}
LATE = error("TimeoutError: no answer", "TimeoutError: no answer")


def report(fails=False, test=HEALTH, name="pytest", **attributes):
    steady = [case("tests.test_api::test_version")] if test == HEALTH else []
    return suite(case(test, LATE if fails else "", **attributes), *steady, name=name, root=name)


def flakes_in_api(story, path="packages/{}/junit.xml", **options):
    def both(fails):
        return {path.format("api"): report(fails, **options), path.format("web"): report(**options)}

    return story.flaking(both(False), both(True))


def described(story):
    return [(test["id"], test["file"], test.get("owners", [])) for test in story.scan()["tests"]]


@pytest.mark.parametrize("path", ["packages/{}/junit.xml", "{}/out/junit.xml", "junit-{}.xml"])
def test_each_has_its_own_source_owner_and_marker(story, tmp_path, path):
    write(tmp_path, FILES)
    flakes_in_api(story, path)
    api = f"{HEALTH} [packages/api]"
    assert described(story) == [(api, "packages/api/tests/test_api.py", ["@ada"])]
    story.scan("--apply")
    assert MARKER in (tmp_path / "packages/api/tests/test_api.py").read_text()
    assert (tmp_path / "packages/web/tests/test_api.py").read_text() == SOURCE
    assert [entry["id"] for entry in json.loads((tmp_path / LIST).read_text())["tests"]] == [api]
    # A run of one package.
    assert story.grounds({path.format("api"): report(True)}) == ["known-flake"]
    assert story.grounds({path.format("web"): report(True)}) == ["no-known-flake"]


JEST = "describe('api', () => {\n  it('is healthy', () => {});\n});\n"
JAVA = "package shop;\nclass ApiTest {\n  @Test void health() {}\n}\n"


@pytest.mark.parametrize(
    ("manifest", "source", "text", "path", "options"),
    [
        (
            "package.json",
            "src/api.test.js",
            JEST,
            "junit-{}.xml",
            {"test": "api is healthy::api is healthy", "name": "jest tests"},
        ),
        (
            "package.json",
            "src/api.test.js",
            JEST,
            "{}/junit.xml",
            {"test": "src/api.test.js::api > is healthy", "name": "vitest tests"},
        ),
        (
            "pom.xml",
            "src/test/java/shop/ApiTest.java",
            JAVA,
            "{}/target/surefire-reports/TEST-shop.ApiTest.xml",
            {"test": "shop.ApiTest::health", "name": "shop.ApiTest"},
        ),
    ],
    ids=["jest", "vitest", "maven"],
)
def test_workspaces_and_modules_are_packages(
    story, tmp_path, manifest, source, text, path, options
):
    for package in ("api", "web"):
        write(tmp_path / "packages" / package, {manifest: "{}", source: text})
    flakes_in_api(story, path, **options)
    assert described(story) == [(f"{options['test']} [packages/api]", f"packages/api/{source}", [])]


def test_without_a_checkout_the_usual_layouts_tell(story):
    flakes_in_api(story)
    assert story.flaky() == [f"{HEALTH} [*/api]"]


def test_a_test_keeps_its_id_when_a_namesake_comes(story, tmp_path):
    write(tmp_path, {name: text for name, text in FILES.items() if "web" not in name})
    story.flaking(report(), report(True))
    story.detector("merge", story.history, "-o", "all.fdh")
    story.history = tmp_path / "all.fdh"
    write(tmp_path, FILES)
    assert described(story) == [(HEALTH, "packages/api/tests/test_api.py", ["@ada"])]
    for package, blame in (("api", "flaky"), ("web", "new")):
        [failure] = story.judge({f"{package}/junit.xml": report(True)})["failures"]
        assert (failure["id"] == HEALTH, failure["blame"]) == (package == "api", blame)


def test_a_copy_among_the_examples_changes_no_id(story, tmp_path):
    write(tmp_path, {"tests/test_api.py": SOURCE, "examples/api/tests/test_api.py": SOURCE})
    story.flaking(report(), report(True))
    assert described(story) == [(HEALTH, "tests/test_api.py", [])]


@pytest.mark.parametrize(("variant", "excused"), [("api", ["api"]), ("", [])])
def test_a_history_with_no_packages_excuses_only_what_its_variant_names(
    story, tmp_path, variant, excused
):
    for number in range(20):
        story.add(report(number % 4 == 1), variant=variant)
    story.detector("merge", story.history, "-o", "all.fdh")
    story.history = tmp_path / "all.fdh"
    write(tmp_path, FILES)
    assert excused == [
        package
        for package in ("api", "web")
        if story.grounds({f"{package}/junit.xml": report(True)}, variant=variant) == ["known-flake"]
    ]


def test_a_report_that_could_be_either_packages_excuses_nothing(story, tmp_path):
    write(tmp_path, FILES)
    result = story.flaking(report(), report(True)).judge(report(True))
    assert not result["gate"]["passed"]
    assert "does not tell which one ran it" in json.dumps(result["warnings"])


@pytest.mark.parametrize("how", ["jobs", "legs", "artifacts"])
def test_the_action_keeps_them_apart(github, runner, how):
    github.push(FILES)
    runner.write(FILES)

    def test(run, failing, packages=("api", "web")):
        for package in packages:
            text = report(package == failing)
            if how == "artifacts":
                github.add_artifact(run, "junit", {f"packages/{package}/junit.xml": text})
                continue
            runner.write({"junit.xml": text})
            job = {"job": f"test-{package}"} if how == "jobs" else {"matrix": {"package": package}}
            step = runner.step(run, NO_WAITING, **job)
        github.advance(hours=1)
        return runner.step(run, NO_WAITING) if how == "artifacts" else step

    for letter in "PFPPFPPFPP":
        test(github.add_run("push"), "api" if letter == "F" else None)
    for package, blame in (("api", "flaky"), ("web", "new")):
        run = github.add_run("pull_request", pull=github.add_pull(package))
        [failure] = test(run, package, [package]).report["failures"]
        assert (failure["id"], failure["blame"]) == (f"{HEALTH} [packages/{package}]", blame)


@pytest.mark.once
def test_run_knows_its_package_by_the_folder_that_it_starts_in(tmp_path):
    flake = (
        "import os\n\ndef test_health():\n    assert os.listdir(os.environ['COUNTS']) or mark()\n"
    )
    flake += "\ndef mark():\n    os.mkdir(os.environ['COUNTS'] + '/ran')\n"
    project = Project(tmp_path, {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    project.commit(FILES | {f"packages/{one}/tests/test_api.py": flake for one in ("api", "web")})
    top, results = project.root, tmp_path / "results"
    for package, ground in (("api", "new-flake"), ("web", "new-flake"), ("api", "known-flake")):
        project.root = top / "packages" / package
        flags = ["--history", results, "--output-dir", results]
        result = project.run(sys.executable, "-m", "pytest", flags=flags)
        assert result.verdicts == {f"{HEALTH} [packages/{package}]": ("flaky", ground)}
        (project.counts / "ran").rmdir()


def web_is_not_excused(story, path, **options):
    flakes_in_api(story, path, **options)
    result = story.judge(
        {path.format("api"): report(**options), path.format("web"): report(True, **options)}
    )
    assert not result["gate"]["passed"]


LITERAL = "describe('api', () => {\n  it('answers GET', () => {});\n});\n"
EACH = "describe('api', () => {\n  it.each(['GET'])('answers %s', () => {});\n});\n"
ANSWERS = {"test": "api answers GET::api answers GET", "name": "jest tests"}


@pytest.mark.parametrize(
    ("api", "web", "path"),
    [
        (LITERAL, LITERAL, "packages/{}/junit.xml"),
        (LITERAL, EACH, "packages/{}/junit.xml"),
        (EACH, EACH, "packages/{}/junit.xml"),
        (EACH, EACH, "junit-{}.xml"),
    ],
    ids=["literal-literal", "literal-each", "each-each", "each-each-named-report"],
)
def test_jest_namesakes_with_computed_titles(story, tmp_path, api, web, path):
    for package, text in (("api", api), ("web", web)):
        write(tmp_path / "packages" / package, {"package.json": "{}", "src/api.test.js": text})
    web_is_not_excused(story, path, **ANSWERS)


def test_the_marker_of_an_inherited_flake_stays_out_of_the_other_package(story, tmp_path):
    own = "class TestApi:\n    def test_health(self):\n        pass\n"
    write(tmp_path, FILES)
    write(
        tmp_path,
        {
            "packages/api/tests/test_api.py": own,
            "packages/web/tests/test_api.py": "from .base import Checks\nclass TestApi(Checks): 0",
            "packages/web/tests/base.py": own.replace("TestApi", "Checks"),
        },
    )
    test = "tests.test_api.TestApi::test_health"

    def both(fails):
        return {
            "packages/api/junit.xml": report(test=test),
            "packages/web/junit.xml": report(fails, test),
        }

    story.flaking(both(False), both(True)).scan("--apply")
    assert (tmp_path / "packages/api/tests/test_api.py").read_text() == own
    assert f"{test} [packages/web]" in (tmp_path / LIST).read_text()
