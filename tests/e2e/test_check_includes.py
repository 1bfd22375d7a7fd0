import subprocess
import sys

import pytest
from conftest import ROOT

pytestmark = pytest.mark.once

ARROWS = "flaky_module(model)\nflaky_module(net model\n  Boost::url)\nflaky_module(app net)\n"


def check(root, folder, header, arrows=ARROWS):
    (root / "src" / folder).mkdir(parents=True)
    (root / "src" / folder / "file.hpp").write_text(f"#pragma once\n#include {header}\n")
    (root / "CMakeLists.txt").write_text(arrows)
    command = [sys.executable, ROOT / "scripts" / "check-includes", root]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == bool(result.stderr)
    return result.stderr


@pytest.mark.parametrize(
    ("folder", "header"), [("app/commands", '"model/run.hpp"'), ("net", "<boost/beast.hpp>")]
)
def test_includes_along_the_arrows_pass(tmp_path, folder, header):
    assert check(tmp_path, folder, header) == ""


@pytest.mark.parametrize(
    ("folder", "header", "fault"),
    [
        ("model", '"net/http.hpp"', "src/model/file.hpp:2: model may not include net"),
        ("model", '"../net/http.hpp"', "by its path below src/"),
        ("app", "<boost/beast/http.hpp>", "only net may include boost/beast"),
        ("net", "<sys/stat.h>", "only support may include sys/"),
        ("net", "<regex>", "use RE2"),
        ("stray", "<string>", "no flaky_module line"),
    ],
)
def test_other_includes_are_named(tmp_path, folder, header, fault):
    assert fault in check(tmp_path, folder, header)


def test_a_cycle_is_refused(tmp_path):
    arrows = ARROWS.replace("(model)", "(model app)")
    assert "model needs app" in check(tmp_path, "model", "<string>", arrows)
