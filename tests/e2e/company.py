"""Two repositories whose tests have the same names, over three weeks."""

import json
import subprocess
from datetime import timedelta

from histories import START, TEST, junit

LOGIN, TAX = "tests.test_account::test_session", "tests.test_tax::test_rate"
FILES = {
    "tests/test_cart.py": "def test_total():\n    pass\n",
    "tests/test_account.py": "def test_session():\n    pass\n",
    "tests/test_tax.py": "def test_rate():\n    pass\n",
    ".github/CODEOWNERS": "tests/test_cart.py @octo/cart\ntests/test_account.py @octo/people\n",
}
LIST = {
    ".github/flaky-quarantine.json": json.dumps(
        {"version": 1, "tests": [{"id": TEST, "date": "2026-02-10"}]}
    )
}


def runs_of(name):
    """Three runs a day. In `shop`, test_total and test_session fail one pull request together
    every third day, and pass its re-run. In `bank` test_total is healthy, test_rate flaked in the
    first three days, and test_session starts to in the last four."""
    for number in range(63):
        day, turn = divmod(number, 3)
        outcomes = dict.fromkeys([TEST, LOGIN, TAX], "P")
        outcomes |= {f"tests.test_steady::test_{n}": "P" for n in range(7)}
        run = {
            "id": str(number),
            "repository": f"octo/{name}",
            "commit": f"{number:040x}",
            "branch": "main",
            "started_at": (START + timedelta(days=day, hours=turn)).isoformat(),
        }
        if name == "shop" and turn == 1 and day % 3 == 0:
            run |= {"pull_request": day + 1, "branch": f"topic-{day}"}
            yield run, outcomes | {TEST: "F", LOGIN: "F"}
            run = run | {"attempt": 2}
        elif name == "bank" and turn == 1:
            outcomes |= {TAX: "R"} if day < 3 else {LOGIN: "R"} if day > 16 else {}
        yield run, outcomes


def write_company(folder):
    """Their runs in `folder/runs`, and their checkouts beside that."""
    for name in ("shop", "bank"):
        for run, outcomes in runs_of(name):
            target = folder / "runs" / f"{name}-{run['id']}-{run.get('attempt', 1)}"
            target.mkdir(parents=True)
            (target / "junit.xml").write_text(junit(outcomes))
            (target / "run.json").write_text(json.dumps(run))
        for path, text in (FILES | (LIST if name == "shop" else {})).items():
            (folder / name / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / name / path).write_text(text)
        subprocess.run(["git", "init", "-q", folder / name], check=True)
    return folder / "runs"
