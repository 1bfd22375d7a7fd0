"""Reports, read without the binary, so that what counts as a failure does not depend on it."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

GO_FRAMING = re.compile(r"\s*(=== [A-Z]+|--- FAIL:) ")


@dataclass
class Outcomes:
    """By test id. A failure comes with its whole text."""

    passed: set[str] = field(default_factory=set)
    failed: dict[str, str] = field(default_factory=dict)


def read_outcomes(run: Path) -> Outcomes:
    """Empty if the runner died before it wrote its report."""
    if (run / "events.json").exists():
        return read_go_events(run / "events.json")
    try:
        return read_junit(run / "junit.xml")
    except (FileNotFoundError, ElementTree.ParseError):
        return Outcomes()


def read_junit(report: Path) -> Outcomes:
    outcomes = Outcomes()
    for case in ElementTree.parse(report).iter("testcase"):
        test = f"{case.get('classname')}::{case.get('name')}"
        if errors := [child for child in case if child.tag in ("failure", "error")]:
            texts = [text for one in errors for text in (one.get("message"), one.text) if text]
            outcomes.failed[test] = "\n".join(texts)
        elif case.find("skipped") is None:
            outcomes.passed.add(test)
    outcomes.passed -= outcomes.failed.keys()
    return outcomes


def read_go_events(report: Path) -> Outcomes:
    outcomes = Outcomes()
    output: defaultdict[str, str] = defaultdict(str)
    for event in map(json.loads, report.read_text().splitlines()):
        if "Test" not in event:
            continue
        test = f"{event['Package']}::{event['Test']}"
        if event["Action"] == "output" and not GO_FRAMING.match(event["Output"]):
            output[test] += event["Output"]
        elif event["Action"] == "pass":
            outcomes.passed.add(test)
        elif event["Action"] == "fail":
            outcomes.failed[test] = output[test]
    return outcomes
