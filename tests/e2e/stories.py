"""Histories in which any report comes now and then, and a pull request's run to judge by them."""

import json
from datetime import timedelta
from xml.sax.saxutils import escape, quoteattr

from histories import START

FLAKY_RUNS = (2, 7, 11, 16, 20, 25)


def case(test, *children, **attributes):
    classname, _, name = test.rpartition("::")
    more = "".join(f" {key}={quoteattr(str(value))}" for key, value in attributes.items())
    head = f"<testcase classname={quoteattr(classname)} name={quoteattr(name)}{more}>"
    return f"{head}{''.join(children)}</testcase>"


def error(trace, message="", tag="failure", **attributes):
    more = "".join(f" {key}={quoteattr(value)}" for key, value in attributes.items())
    return f"<{tag} message={quoteattr(message)}{more}>{escape(trace)}</{tag}>"


def suite(*cases, name="suite", root="", **attributes):
    more = "".join(f" {key}={quoteattr(value)}" for key, value in attributes.items())
    body = f"<testsuite name={quoteattr(name)}{more}>{''.join(cases)}</testsuite>"
    return f"<testsuites name={quoteattr(root)}>{body}</testsuites>"


def passing(classname, count, first=0):
    return [case(f"{classname}::test_{number}") for number in range(first, first + count)]


def diff(path, removed="", added="", line=1):
    old, new = removed.splitlines(), added.splitlines()
    hunk = f"@@ -{line if old else line - 1},{len(old)} +{line if new else line - 1},{len(new)} @@"
    lines = [f"--- a/{path}", f"+++ b/{path}", hunk, *(f"-{one}" for one in old)]
    return "\n".join([*lines, *(f"+{one}" for one in new), ""])


class Story:
    """A report is its text, or {file name: text}."""

    def __init__(self, folder, detector):
        self.folder, self.detector, self.count = folder, detector, 0
        self.history = folder / "history"
        self.history.mkdir()

    def write(self, target, report, **metadata):
        self.count += 1
        for name, text in (report if isinstance(report, dict) else {"junit.xml": report}).items():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (target / name).write_text(text)
        started = (START + timedelta(hours=self.count)).isoformat()
        facts = {"id": str(self.count), "commit": f"{self.count:040x}", "branch": "main"}
        (target / "run.json").write_text(json.dumps(facts | {"started_at": started} | metadata))
        return target

    def add(self, *reports, **metadata):
        for report in reports:
            self.write(self.history / str(self.count), report, **metadata)
        return self

    def flaking(self, good, bad, runs=30):
        """`bad` may be a function of the run's number."""
        for number in range(runs):
            self.add((bad(number) if callable(bad) else bad) if number in FLAKY_RUNS else good)
        return self

    def scan(self, *flags):
        return json.loads(self.detector(self.history, "--format=json", *flags, status=None).stdout)

    def flaky(self):
        return sorted(test["id"] for test in self.scan()["tests"] if test["status"] == "flaky")

    def judge(self, report, *flags, change=None, outcome="failure", gate="new-failures", **facts):
        current = self.folder / f"current-{self.count}"
        self.write(current, report, **{"pull_request": 99, "branch": "topic"} | facts)
        if change is not None:
            (self.folder / "change.diff").write_bytes(
                change if isinstance(change, bytes) else change.encode()
            )
            flags = (*flags, "--diff=change.diff")
        if outcome:
            flags = (*flags, f"--test-outcome={outcome}")
        return self.scan(f"--current={current}", f"--fail-on={gate}", *flags)

    def passes(self, *arguments, **options):
        return self.judge(*arguments, **options)["gate"]["passed"]

    def objections(self, *arguments, **options):
        return " ".join(self.judge(*arguments, **options)["gate"]["objections"])

    def grounds(self, *arguments, **options):
        return [failure["ground"] for failure in self.judge(*arguments, **options)["failures"]]
