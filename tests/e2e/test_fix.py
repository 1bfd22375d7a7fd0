"""`fix` names what one test leaves for another, and proves a patch that puts it back."""

import json
import subprocess
import sys

import pytest
from conftest import needs
from fake_model import KEY, FakeModel
from jvm_sources import QUICK_JVM
from marker_proof import installed
from node_projects import NodeProject
from projects import Project

pytestmark = pytest.mark.once

PYTEST = (sys.executable, "-m", "pytest", "-q")
SHOP = """import functools
RATES = {"EUR": 1}
class Settings:
    debug = False
@functools.lru_cache
def currency():
    return min(RATES)
"""


def python_project(folder, tests):
    project = Project(folder, {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    return project.commit({".gitignore": "__pycache__\n", "shop.py": SHOP, "test_it.py": tests})


def fix(project, *command, test="victim", flags=(), status=0):
    result = project.run(*command, verb=("fix", test), flags=flags, status=status)
    assert result.report["fixed"] == (status == 0)
    return result.report


def added(report):
    lines = report["patch"].splitlines()
    return [line[1:].strip() for line in lines if line[0] == "+" and not line.startswith("+++")]


@pytest.mark.parametrize(
    ("polluter", "check", "state", "line"),
    [
        ("os.chdir('/')", "os.path.exists('shop.py')", "working-folder ", "monkeypatch.chdir('/')"),
        (
            "os.environ['A'] = '1'",
            "'A' not in os.environ",
            "variable A",
            "monkeypatch.setenv('A', '1')",
        ),
        (
            "shop.Settings.debug = 1",
            "not shop.Settings.debug",
            "attribute shop.Settings.debug",
            "shop.Settings.debug = saved",
        ),
        (
            "open('left.txt', 'w').close()",
            "not os.path.exists('left.txt')",
            "file left.txt",
            "saved.unlink(missing_ok=True)",
        ),
    ],
)
def test_the_state_is_named_and_restored(tmp_path, polluter, check, state, line):
    tests = f"import os\n\nimport shop\n\n\ndef test_victim():\n    assert {check}\n\n\n"
    tests += f"def test_polluter():\n    shop.noise = 1\n    {polluter}\n"
    project = python_project(tmp_path, tests)
    report = fix(project, *PYTEST)
    assert [f"{one['kind']} {one['name']}" for one in report["state"]] == [state]
    assert report["state"][0]["place"] == "test_it.py:12"
    assert line in added(report)
    assert project.git("status", "--porcelain", "--untracked-files=no") == ""
    subprocess.run(["git", "apply"], input=report["patch"], text=True, cwd=project.root, check=True)


@pytest.mark.weekly
def test_a_test_that_pollutes_itself_is_mended_in_place_and_then_verified(tmp_path):
    tests = "import shop\n\n\ndef test_victim():\n"
    tests += "    assert 'USD' not in shop.RATES\n    shop.RATES['USD'] = 2\n"
    project = python_project(tmp_path, "").write({"test_it.py": tests.replace("\n", "\r\n")})
    report = fix(project, *PYTEST, flags=["--apply"])
    assert report["condition"] == "order: twice in one process"
    text = (project.root / "test_it.py").read_bytes()
    assert b"shop.RATES.update(saved)\r\n" in text
    assert text.count(b"\n") == text.count(b"\r\n")
    assert project.verify("victim", *PYTEST)["verified"]


@pytest.mark.weekly
def test_what_later_tests_lean_on_is_cleared_first(tmp_path):
    tests = """import os, shutil
CART = []
def teardown_module():
    shutil.rmtree("out")
def test_victim():
    os.mkdir("out")
    CART.append(1)
    assert len(CART) == 1
def test_later():
    assert CART and os.path.exists("out")
"""
    report = fix(python_project(tmp_path, tests), *PYTEST)
    assert sorted(added(report)) == [
        "CART.clear()",
        "import shutil",
        'shutil.rmtree("out", ignore_errors=True)',
    ]


@pytest.mark.weekly
def test_a_shared_fixture_is_made_anew_for_each_test(tmp_path):
    tests = """import pytest
@pytest.fixture(scope="module")
def inbox(tmp_path_factory):
    return tmp_path_factory.mktemp("inbox")
def test_victim(inbox):
    (inbox / "new").mkdir()
"""
    assert added(fix(python_project(tmp_path, tests), *PYTEST)) == ["@pytest.fixture()"]


@pytest.mark.weekly
def test_each_of_two_polluters_gets_its_patch(tmp_path):
    polluter = "import shop\n\n\ndef test_polluter():\n    shop.Settings.debug = True\n"
    project = python_project(
        tmp_path, "import shop\ndef test_victim():\n    assert not shop.Settings.debug\n"
    )
    project.commit({"test_x.py": polluter, "test_y.py": polluter})
    assert fix(project, *PYTEST)["patch"].count("+++ b/") == 2


def test_polluters_in_one_file_share_a_fixture(tmp_path):
    tests = """import shop
def test_victim():
    assert shop.RATES.get('USD', 0) < 2
def test_one():
    shop.RATES['USD'] = shop.RATES.get('USD', 0) + 1
def test_two():
    shop.RATES['USD'] = shop.RATES.get('USD', 0) + 1
"""
    patch = fix(python_project(tmp_path, tests), *PYTEST)["patch"]
    assert (patch.count("def restore_"), patch.count("usefixtures")) == (1, 2)


def test_a_test_gets_the_set_up_that_it_borrowed(tmp_path):
    lender = "def test_lender(tmp_path):\n    x = 1\n    shop.RATES['USD'] = 2\n    assert x\n"
    tests = f"import shop\n{lender}def test_victim():\n    assert shop.RATES['USD'] == 2\n"
    assert added(fix(python_project(tmp_path, tests), *PYTEST)) == ["shop.RATES['USD'] = 2"]


def test_a_patch_that_breaks_another_test_is_not_offered(tmp_path):
    tests = """import shop
def test_victim():
    assert not shop.Settings.debug
def test_polluter():
    shop.Settings.debug = True
def test_borrower():
    assert shop.Settings.debug
"""
    project = python_project(tmp_path, tests)
    report = fix(project, *PYTEST, flags=["--apply"], status=3)
    assert "broke test_it::test_borrower" in report["summary"]
    assert (report["patch"], (project.root / "test_it.py").read_text()) == (None, tests)


GO = """package p

import (
\t"os"
\t"testing"
)

var debug, _ = false, os.Args

func TestVictim(t *testing.T) {
\tif _, err := os.Stat("go.mod"); err != nil || debug || os.Getenv("A") != "" {
\t\tt.Fatal("dirty")
\t}
}

func TestPolluter(t *testing.T) {
\t%s
}
"""


@pytest.mark.parametrize(
    ("polluter", "line"),
    [
        pytest.param('os.Chdir("/")', "_ = os.Chdir(saved)", marks=pytest.mark.weekly),
        ('os.Setenv("A", "1")', 't.Setenv("A", "1")'),
        pytest.param("debug = true", "debug = saved", marks=pytest.mark.weekly),
    ],
)
def test_go(tmp_path, polluter, line):
    needs("go")
    project = Project(tmp_path, {"GOFLAGS": "-trimpath -ldflags=-s -vet=off"})
    project.commit({"go.mod": "module m\n\ngo 1.19\n", "p_test.go": GO % polluter})
    assert line in added(fix(project, "go", "test", "./...", test="TestVictim"))


JS = """%s
it('victim', () => {
  if (process.cwd() === '/' || process.env.A || globalThis.debug) throw new Error('dirty');
});

it('polluter', () => {
  %s
});
"""


@pytest.mark.parametrize(
    ("runner", "polluter", "name"),
    [
        ("mocha", "process.chdir('/');", ""),
        pytest.param("mocha", "process.env.A = '1';", "A", marks=pytest.mark.weekly),
        pytest.param(
            "mocha",
            "Object.assign(globalThis, { debug: 1 });",
            "globalThis.debug",
            marks=pytest.mark.weekly,
        ),
        pytest.param(
            "jest", "Object.assign(process.env, { A: '1' });", "A", marks=pytest.mark.weekly
        ),
        pytest.param(
            "vitest", "Object.assign(process.env, { A: '1' });", "A", marks=pytest.mark.weekly
        ),
    ],
)
def test_javascript(tmp_path, runner, polluter, name):
    header = "import { it } from 'vitest';" if runner == "vitest" else ""
    project = NodeProject(tmp_path).write({".gitignore": "node_modules"})
    project.write({"test/a.test.js": JS % (header, polluter)}).commit()
    report = fix(project, f"node_modules/.bin/{runner}")
    assert [one["name"] for one in report["state"]] == [name]
    assert "afterEach(() => {" in added(report)


JAVA = """import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.Test;

class ZTest {
    static int level = 0;

    @Test
    void polluter() {
        %s
    }
}
"""
JAVA_VICTIM = """import org.junit.jupiter.api.*;
class ATest {
    @Test void victim() {
        Assertions.assertTrue(ZTest.level == 0 && System.getProperty("a") == null && !System.getProperty("user.dir").equals("/"));
    }
}
"""  # noqa: E501


@pytest.mark.weekly
@pytest.mark.parametrize(
    ("polluter", "kind"),
    [
        ('System.setProperty("user.dir", "/");', "working-folder"),
        ('System.setProperty("a", "1");', "variable"),
        ("level = 1;", "attribute"),
    ],
)
def test_maven(tmp_path, polluter, kind):
    needs("mvn")
    pom = installed("maven/pom.xml").read_text().replace(">pom<", ">jar<")
    project = Project(tmp_path, {"JAVA_TOOL_OPTIONS": QUICK_JVM})
    tests = {"src/test/java/ZTest.java": JAVA % polluter, "src/test/java/ATest.java": JAVA_VICTIM}
    project.commit({".gitignore": "target", "pom.xml": pom} | tests)
    repository = f"-Dmaven.repo.local={installed('maven/repository')}"
    report = fix(project, "mvn", "-q", "-o", repository, "test")
    assert [one["kind"] for one in report["state"]] == [kind]
    assert "@AfterEach" in added(report)


@pytest.mark.weekly
def test_a_race_in_the_product_leaves_the_test_alone(tmp_path):
    needs("go")
    product = "package p\n\nvar total int\n\nfunc Add() {\n\ttotal++\n}\n"
    test = """package p
import ("testing"; "time")
func TestVictim(t *testing.T) { go Add(); Add(); time.Sleep(time.Second / 50) }
"""
    project = Project(tmp_path).commit(
        {"go.mod": "module m\n\ngo 1.19\n", "p.go": product, "p_test.go": test}
    )
    flags = ["--budget", "90s"]
    report = fix(project, "go", "test", "-race", "./...", test="TestVictim", flags=flags, status=3)
    assert "points at the product's code, at p.go:6" in json.dumps(report)


@pytest.mark.weekly
@pytest.mark.parametrize(
    ("find", "replace", "status"),
    [
        ("return list(set('abcdef'))", "return sorted(set('abcdef'))", 0),
        ("assert names() == list('abcdef')", "assert names()", 3),
    ],
)
def test_a_models_patch_is_proved_and_may_not_weaken_an_assertion(tmp_path, find, replace, status):
    tests = "def names():\n    return list(set('abcdef'))\n\n\n"
    tests += "def test_victim():\n    assert names() == list('abcdef')\n"
    project = python_project(tmp_path, tests)
    project.env |= {"OPENAI_API_KEY": KEY, "XDG_CACHE_HOME": str(tmp_path / "cache")}
    with FakeModel() as model:
        edit = {"file": "test_it.py", "find": find, "replace": replace}
        model.chat = lambda body: {"edits": [edit]}
        flags = ["--llm-model=tiny", "--llm-base-url", model.url]
        report = fix(project, *PYTEST, flags=flags, status=status)
    assert report["by_model"] == (status == 0)
    assert status != 0 or added(report) == [replace]
