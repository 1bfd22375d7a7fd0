"""A small project on the fake GitHub, for the Action's tests."""

from xml.sax.saxutils import quoteattr

FLAKE = {"test_login": "TimeoutError: no answer after 5 s"}
BUG = {"test_total": "AssertionError: the total is wrong"}
NAMES = ["test_login", "test_total", *(f"test_item_{number}" for number in range(18))]
SOURCE_PATH = "tests/test_shop.py"
SOURCE = "\n\n".join(f"def {name}():\n    assert True\n" for name in NAMES)
READ_ONLY = {"contents": "read", "actions": "read", "pull-requests": "read"}
NO_WAITING = {"max-wait": 0, "request-timeout": 1}


def junit(failures=None, names=NAMES):
    """A pytest report in which the tests in `failures` fail with its messages."""
    failures = failures or {}
    cases = "".join(
        f'<testcase classname="tests.test_shop" name={quoteattr(name)} time="0.1">'
        + (f"<failure message={quoteattr(failures[name])}/>" if name in failures else "")
        + "</testcase>"
        for name in dict.fromkeys([*names, *failures])
    )
    return f'<testsuites><testsuite name="pytest">{cases}</testsuite></testsuites>'


class Shop:
    def __init__(self, github, runner):
        self.github, self.runner = github, runner
        github.push({SOURCE_PATH: SOURCE})
        runner.write({SOURCE_PATH: SOURCE})

    def add_past(self, pattern="PFPPFPPFPP", failures=FLAKE, artifact="junit"):
        """Default-branch runs, an hour apart, with their reports as artifacts."""
        for letter in pattern:
            report = junit(failures if letter == "F" else {})
            self.github.add_artifact(self.github.add_run("push"), artifact, {"junit.xml": report})
            self.github.advance(hours=1)

    def pull_run(self, pull):
        self.github.advance(minutes=1)
        return self.github.add_run("pull_request", pull=pull)

    def step(self, run, failures=None, inputs=None, *, report=None, **options):
        """The Action, after tests that left a report with these failures."""
        self.runner.write({"junit.xml": report or junit(failures)})
        return self.runner.step(run, NO_WAITING | (inputs or {}), **options)

    def gate(self, run, failures, *, passes, inputs=None, **options):
        gate = {"fail-on": "new-failures", "test-outcome": "failure" if failures else "success"}
        return self.step(run, failures, gate | (inputs or {}), status=0 if passes else 3, **options)

    @property
    def comment(self):
        """The text of the only comment."""
        [comment] = self.github.comments
        return comment.body.split("\n\n", 1)[1]


def blames(step):
    return {failure["id"].split("::")[1]: failure["blame"] for failure in step.report["failures"]}
