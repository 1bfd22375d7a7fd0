"""A small pytest project with a simulated CI, for the quarantine's tests."""

import json
import re
from collections import Counter
from datetime import UTC, datetime, timedelta
from xml.sax.saxutils import quoteattr

LIST = ".github/flaky-quarantine.json"
BRANCH = "flaky-quarantine"
SOURCE = "tests/test_shop.py"
MARKER = "@pytest.mark.flaky(reruns=2)"
ERRORS = {
    "cart": "TimeoutError: the cart did not answer",
    "login": "ConnectionResetError: peer closed the session",
    "search": "KeyError: index is cold",
    "mail": "OSError: address already in use",
}
STEADY = [f"steady_{letter}" for letter in "abcdefghijkl"]
FILES = {
    SOURCE: "import os\n"
    + "".join(
        f"\n\ndef test_{name}():\n    {name} = os.getpid()\n    assert {name}\n"
        for name in [*ERRORS, *STEADY]
    ),
    "requirements.txt": "pytest\npytest-rerunfailures\n",
}


def full_id(name):
    return f"tests.test_shop::test_{name}"


def marked_in(source):
    return set(re.findall(r"@pytest.mark.flaky\(.*\)\ndef test_(\w+)", source))


def without_marker(source, name):
    return source.replace(f"{MARKER}\ndef test_{name}(", f"def test_{name}(")


def entries_in(text):
    tests = json.loads(text or "{}").get("tests", [])
    return {entry["id"].rpartition("::test_")[2]: entry for entry in tests}


def without_entry(text, name):
    whole = json.loads(text)
    whole["tests"] = [entry for entry in whole["tests"] if entry["id"] != full_id(name)]
    return json.dumps(whole, indent=2) + "\n"


def report(outcomes, classname="tests.test_shop"):
    """`outcomes` maps a test's name, less "test_", to its error or to None."""
    cases = "".join(
        f'<testcase classname="{classname}" name={quoteattr("test_" + name)} time="0.1">'
        + (f"<failure message={quoteattr(error)}/>" if error else "")
        + "</testcase>"
        for name, error in outcomes.items()
    )
    return f'<testsuites><testsuite name="pytest">{cases}</testsuite></testsuites>'


class Shop:
    """The project in a working tree."""

    def __init__(self, detector, folder):
        self.detector, self.history, self.root = detector, folder / "history", folder / "project"
        self.history.mkdir()
        self.root.mkdir()
        self.runs, self.turns = 0, Counter()
        self.now = datetime(2026, 3, 2, tzinfo=UTC)
        self.write(FILES)

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    def read(self, path):
        file = self.root / path
        return file.read_bytes().decode() if file.exists() else ""

    def edit(self, path, old, new):
        assert old in self.read(path)
        self.write({path: self.read(path).replace(old, new)})

    @property
    def entries(self):
        return entries_in(self.read(LIST))

    def advance(self, **span):
        self.now += timedelta(**span)

    def outcomes(self, source, errors, every):
        """A flaky test fails every so many runs, unless a marker hides that."""
        self.turns.update(every.keys())
        return {
            name: errors[name]
            if name in every
            and self.turns[name] % every[name] == 0
            and (every[name] == 1 or name not in marked_in(source))
            else None
            for name in re.findall(r"def test_(\w+)", source)
        }

    def ci(self, count=12, *, hours=6, errors=None, metadata=None, **every):
        """Runs the tests `count` times; `cart=3` fails that test in every third run."""
        source = self.read(SOURCE)
        for _ in range(count):
            self.advance(hours=hours)
            self.add_run(report(self.outcomes(source, ERRORS | (errors or {}), every)), metadata)

    def add_run(self, text, metadata=None):
        self.runs += 1
        folder = self.history / f"run-{self.runs}"
        folder.mkdir()
        (folder / "junit.xml").write_text(text)
        usual = {
            "id": str(self.runs),
            "commit": f"{self.runs:040x}",
            "branch": "main",
            "started_at": self.now.isoformat(),
        }
        (folder / "run.json").write_text(json.dumps(usual | (metadata or {})))

    def scan(self, *flags, **options):
        return self.detector("scan", self.history, "--repo-root", self.root, *flags, **options)

    def apply(self, *flags):
        """Each changed test's change, by name; `self.result` has the rest."""
        return self._changes(self.scan("--apply", "--format", "json", *flags))

    def _changes(self, process):
        self.result = json.loads(process.stdout)["quarantine"]
        return {c["id"].rpartition("::test_")[2]: c["change"] for c in self.result["changes"]}


class HostedShop(Shop):
    """The project on the fake GitHub, with an empty working tree."""

    def __init__(self, detector, folder, github):
        self.github = github
        super().__init__(detector, folder)

    @property
    def now(self):
        return self.github.now

    @now.setter
    def now(self, time):
        self.github.now = time

    def write(self, files, branch=None):
        return self.github.push(files, branch)

    def read(self, path, revision="main"):
        return (self.github.git.read(revision, path) or b"").decode()

    def edit(self, path, old, new, branch="main"):
        text = self.read(path, branch)
        assert old in text
        return self.write({path: text.replace(old, new)}, branch)

    @property
    def head(self):
        return self.github.git.head(BRANCH)

    @property
    def proposed(self):
        return entries_in(self.read(LIST, BRANCH))

    @property
    def marked(self):
        return marked_in(self.read(SOURCE, BRANCH))

    @property
    def pull(self):
        """The open quarantine pull request, of which there is never a second."""
        ours = ("open", BRANCH, self.github.home)
        pulls = self.github.pulls.values()
        found = [p for p in pulls if (p.state, p.branch, p.head_repository) == ours]
        assert len(found) <= 1
        return found[0] if found else None

    def open_pr(self, *flags, status=0, env=None):
        """As `apply`; `self.writes` has the requests that changed something."""
        first = len(self.github.requests)
        flags = ("--open-pr", "--format", "json", *flags)
        self.process = self.scan(*flags, status=status, env=self.github.env | (env or {}))
        self.writes = [str(each) for each in self.github.requests[first:] if each.is_write]
        return self._changes(self.process) if self.process.returncode == 0 else None

    def assert_settled(self, *flags):
        self.open_pr(*flags)
        assert self.writes == []

    def merge(self, *, squash=False):
        pull, git = self.pull, self.github.git
        self.advance(minutes=5)
        tip = git.head("main")
        self.github.merge_pull(pull)
        if squash:
            commit = git.write_commit(git.resolve("main^{tree}"), [tip], pull.title)
            self.github.move_branch("main", commit)
        return pull
