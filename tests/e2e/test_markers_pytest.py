"""pytest with pytest-rerunfailures runs the files that --apply has edited."""

import sys

import pytest
from histories import junit
from marker_proof import LIST, Suite

pytestmark = pytest.mark.once

PYTEST = f'"{sys.executable}" -B -m pytest -q -p no:cacheprovider --junitxml="$REPORT"'
PROBE = """import os


def probe(label):
    with open(os.environ["ATTEMPTS"], "a", encoding="utf-8") as log:
        print(label, file=log)
    assert not label.startswith(os.environ["FAIL"]), label
"""
SHAPES = '''#!/usr/bin/env python
"""Every way to write a test."""

from __future__ import annotations

import unittest
from unittest import mock

from probe import probe


def test_plain():
    probe("flaky plain")


def test_neighbour():
    probe("neighbour")


class TestOuter:
    def test_plain(self):
        probe("namesake")

    class TestInner:
        def test_plain(self): probe("flaky nested")

    @staticmethod
    def test_static():
        probe("flaky static")

    @classmethod
    def test_of_class(cls):
        probe("flaky class method")


class Case(unittest.TestCase):
    @mock.patch("os.getcwd")
    def test_patched(self, getcwd):
        probe("flaky unittest")


class AsyncCase(unittest.IsolatedAsyncioTestCase):
    async def test_awaits(self):
        probe("flaky async")


class TestBase:
    def test_shared(self):
        probe("flaky base" if type(self) is TestBase else "heir")


class TestHeir(TestBase):
    pass


class Mixin:
    def test_mixed(self):
        probe(self.label)


class TestOne(Mixin):
    label = "flaky mixed in"


class TestOther(Mixin):
    label = "other mixed in"
'''
ALIASED = """import pytest as pt
from probe import probe


@pt.mark.parametrize("value", ["a.b::c", "[d]"])
def test_rows(value):
    probe(f"flaky row {value}")
"""
SHADOWED = """from probe import probe
pytest = "taken"
def test_shadowed():
    probe("flaky shadowed")
"""
WINDOWS = "\ufefffrom probe import probe\r\nclass TestTabs:\r\n\tdef test_café(self):\r\n\t\t"
LATIN = '# coding: latin-1\n"""Déjà vu."""\ndef test_latin():\n    from probe import probe  # é\n'


def test_only_the_flaky_tests_are_retried(detector, tmp_path):
    files = {
        "packages/api/pytest.ini": "[pytest]\npythonpath = .\naddopts = --strict-markers\n",
        "packages/api/requirements-dev.txt": "pytest-rerunfailures\n",
        "packages/api/probe.py": PROBE,
        "packages/api/checks/test_shapes.py": SHAPES,
        "packages/api/checks/test_aliased.py": ALIASED,
        "packages/api/checks/test_shadowed.py": SHADOWED,
        "packages/api/checks/test_windows.py": WINDOWS + "probe('flaky windows')",
        "packages/api/checks/test_latin.py": (LATIN + "    probe('flaky é')\n").encode("latin-1"),
        "packages/web/checks/test_shapes.py": "def test_other():\n    pass\n",
    }
    Suite(detector, tmp_path, files).prove(
        PYTEST, cwd="packages/api", refused=["flaky base", "flaky mixed in"]
    )


def flaky_suite(detector, tmp_path, files, ids, claimed_file=None):
    suite = Suite(detector, tmp_path, files)
    reports = [junit(dict.fromkeys(ids, outcome)) for outcome in "PF"]
    if claimed_file:
        reports = [text.replace(" time=", f' file="{claimed_file}" time=') for text in reports]
    suite.record_flips(*(report.encode() for report in reports))
    return suite


@pytest.mark.parametrize(
    ("settings", "is_marked"),
    [("", True), ("addopts = --strict-markers", False), ("filterwarnings = error", False)],
)
def test_without_the_plugin_the_suite_still_loads(detector, tmp_path, settings, is_marked):
    files = {
        "pytest.ini": f"[pytest]\npythonpath = .\n{settings}\n",
        "probe.py": PROBE,
        "test_a.py": "from probe import probe\ndef test_a():\n    probe('a')\n",
    }
    suite = flaky_suite(detector, tmp_path, files, ["test_a::test_a"])
    result = suite.apply()
    assert "pytest-rerunfailures seems to be missing" in result.stdout + result.stderr
    assert bool(suite.edited()) == is_marked
    assert suite.run(PYTEST + " -p no:rerunfailures", "nothing") == {"a": 1}


@pytest.mark.parametrize("claimed", ["tests/test_a.py", "../outside/test_a.py", "{outside}"])
def test_nothing_outside_the_repository_is_edited(detector, tmp_path, claimed):
    outside = tmp_path / "outside" / "test_a.py"
    outside.parent.mkdir()
    outside.write_text("def test_a():\n    pass\n")
    claimed = claimed.format(outside=outside)
    suite = flaky_suite(detector, tmp_path, {"README": ""}, ["tests.test_a::test_a"], claimed)
    (suite.root / "tests").symlink_to(outside.parent)
    suite.apply()
    assert outside.read_text() == "def test_a():\n    pass\n"
    assert "tests.test_a::test_a" in (suite.root / LIST).read_text()


def test_a_thousand_tests_in_one_file(detector, tmp_path):
    source = "".join(f"def test_{number}():\n    pass\n" for number in range(1000))
    ids = [f"test_many::test_{number}" for number in range(1000)]
    suite = flaky_suite(detector, tmp_path, {"test_many.py": source}, ids)
    suite.apply("--retries", "4")
    assert (suite.root / "test_many.py").read_text().count("@pytest.mark.flaky(reruns=4)") == 1000
    suite.unmark(junit(dict.fromkeys(ids, "P")).encode())


@pytest.mark.parametrize(
    "files",
    [
        {"environment.yml": "dependencies:\n  - pytest\n  - flaky\n"},
        {"Makefile": "test:\n\tpip install pytest flaky\n"},
        {"test_a.py": "from flaky import flaky\n\ndef test_a():\n    pass\n"},
    ],
)
def test_no_mark_is_placed_beside_the_flaky_package(detector, tmp_path, files):
    files = {"test_a.py": "def test_a():\n    pass\n"} | files
    suite = flaky_suite(detector, tmp_path, files, ["test_a::test_a"])
    result = suite.apply()
    assert "uses the flaky package" in result.stdout + result.stderr and not suite.edited()


def test_a_filter_on_retried_errors_is_pointed_out(detector, tmp_path):
    files = {
        "pytest.ini": "[pytest]\npythonpath = .\naddopts = --only-rerun OSError\n",
        "probe.py": PROBE,
        "test_a.py": "from probe import probe\ndef test_a():\n    probe('a')\n",
    }
    suite = flaky_suite(detector, tmp_path, files, ["test_a::test_a"])
    result = suite.apply()
    assert "sets --only-rerun" in result.stdout + result.stderr
    assert suite.edited() and suite.run(PYTEST, "a") == {"a": 1}
