"""The project in Python."""

from __future__ import annotations

from pathlib import Path

from runner import Runner, block, file_comment
from suites import Feature, Suite, Trouble

SERVICE = """import os
import time

spoiled = set()


def cued(name):
    try:
        os.remove(os.path.join(os.environ["SHOP_CUES"], name))
    except FileNotFoundError:
        return False
    return True


def unlucky(name, rate):
    if cued(name + ".pass"):
        return False
    return cued(name + ".fail") or int.from_bytes(os.urandom(4), "big") < rate * 2**32


def attempt(name, rate):
    time.sleep(float(os.environ["SHOP_PAUSE"]))
    fired = rate > 0 and unlucky(name, rate)
    with open(os.environ["SHOP_LOG"], "a") as log:
        print(time.time(), int(fired), file=log)
    return "pending" if fired or name in spoiled else "ready"
"""


class Pytest(Runner):
    name = "pytest"
    # The other tests' plugins would double its start-up, and one of them is a rival gate.
    environment = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    troubles = {
        Trouble.CRASH: "import os; os.abort()",
        Trouble.EXIT_0: "import os; os._exit(0)",
        Trouble.NO_BUILD: "if missing colon",
        Trouble.EXIT_1_AT_THE_END: "import atexit, os; atexit.register(os._exit, 1)",
    }

    def command(self, suite: Suite) -> list[str]:
        return ["pytest", "-q", "--tb=short"]

    def reporting_command(self, suite: Suite, report: Path) -> list[str]:
        return [*self.command(suite), f"--junitxml={report}"]

    def files(self, suite: Suite) -> dict[str, str]:
        files = {
            "pytest.ini": "[pytest]\npythonpath = .\ntestpaths = tests\n",
            "shop/__init__.py": "",
            "shop/service.py": SERVICE,
        }
        for module, features in suite.modules().items():
            functions = map(self.function, features)
            files[f"shop/{module}.py"] = "\n\n".join(["from shop import service\n", *functions])
            head = file_comment(features, "#") + f"from shop import {module}, service\n"
            files[f"tests/test_{module}.py"] = "\n\n".join([head, *map(self.test, features)])
        return files

    def function(self, feature: Feature) -> str:
        call = f'service.attempt("{feature.name}", {feature.rate})'
        body = [
            "# Asks the service." if feature.commented else "",
            self.trouble_in(feature),
            spoil(feature.spoils),
            *([f"state = {call}", "return state"] if feature.refactored else [f"return {call}"]),
        ]
        return block(f"def {feature.name}():", body)

    def test(self, feature: Feature) -> str:
        body = [
            spoil(feature.test_spoils),
            f"state = {feature.module}.{feature.name}()",
            'assert state != ""' if feature.test_edited else "",
            f'assert state == "ready", f"{feature.module} is {{state}}"',
        ]
        return block(f"def test_{feature.name}{feature.test_suffix}():", body)


def spoil(name: str) -> str:
    return name and f'service.spoiled.add("{name}")'
