"""Write CI histories in a line or two."""

import json
from datetime import UTC, datetime, timedelta
from xml.sax.saxutils import quoteattr

START = datetime(2026, 3, 2, tzinfo=UTC)
ERROR = "TimeoutError: queue not drained after 3.5s"
OTHER_ERROR = "KeyError: 'price'"
TEST = "tests.test_cart::test_total"


def junit(outcomes, timestamp=None):
    """`outcomes` maps ids to P, S (skipped), R (passed on retry), F, or a failure's message."""
    children = {"P": "", "S": "<skipped/>", "R": f"<flakyFailure message={quoteattr(ERROR)}/>"}
    cases = []
    for test, outcome in outcomes.items():
        classname, name = test.split("::", 1)
        message = ERROR if outcome == "F" else outcome
        child = children.get(outcome, f"<failure message={quoteattr(message)}/>")
        cases.append(
            f'<testcase classname={quoteattr(classname)} name={quoteattr(name)} time="6">'
            f"{child}</testcase>"
        )
    time = f' timestamp="{timestamp.isoformat()}"' if timestamp else ""
    return f'<testsuite name="suite"{time}>{"".join(cases)}</testsuite>'


class Repository:
    """Runs an hour apart, each on a new commit unless told otherwise, with 39 steady tests."""

    def __init__(self, folder):
        self.folder = folder
        self.history = folder / "history"
        self.history.mkdir()
        self.time = START
        self.count = 0
        self.steady = {f"tests.test_steady::test_{number}": "P" for number in range(39)}

    def write(self, target, outcome, *, others=None, only=None, pull=None, **metadata):
        self.count += 1
        self.time += timedelta(hours=1)
        target.mkdir(parents=True)
        (target / "junit.xml").write_text(
            junit(only or {TEST: outcome, **self.steady, **(others or {})})
        )
        defaults = {
            "id": str(self.count),
            "variant": "linux",
            "commit": f"{self.count:040x}",
            "branch": f"topic-{pull}" if pull else "main",
            "pull_request": pull,
            "started_at": self.time.isoformat(),
        }
        (target / "run.json").write_text(json.dumps(defaults | metadata))
        return target

    def runs(self, outcomes, **details):
        for outcome in outcomes:
            self.write(self.history / f"run-{self.count}", outcome, **details)
        return self

    def wait(self, days):
        self.time += timedelta(days=days)
        return self

    def current(self, outcome="F", *, pull=99, **details):
        return self.write(self.folder / f"current-{self.count}", outcome, pull=pull, **details)

    def outage(self):
        return dict.fromkeys(list(self.steady)[:20], "F")
