#!/usr/bin/env python3
"""Time the HTML report in Chromium, on a made-up history in which every test flakes."""

import argparse
import json
import random
import shutil
import subprocess
import tempfile
from datetime import timedelta
from pathlib import Path

from playwright.sync_api import Page, sync_playwright
from simulation import FIRST_DAY, junit_report

FLAKE_RATE = 0.02
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def write_history(folder: Path, tests: int, runs: int) -> None:
    chance = random.Random(1)
    for run in range(runs):
        flaked = chance.sample(range(tests), round(tests * FLAKE_RATE))
        retries = {test: f'<flakyFailure message="Error{chr(65 + test % 26)}"/>' for test in flaked}
        started = FIRST_DAY + timedelta(days=14 * run / runs)
        (folder / str(run)).mkdir(parents=True)
        (folder / f"{run}/junit.xml").write_text(junit_report(tests, retries))
        metadata = {"id": str(run), "branch": "main", "started_at": started.isoformat()}
        (folder / f"{run}/run.json").write_text(json.dumps(metadata))


def time_actions(page: Page, address: str, search: str, choices: dict[str, str]) -> None:
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})
    spent = 0.0

    def lap(action: str) -> None:
        nonlocal spent
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        metrics = session.send("Performance.getMetrics")["metrics"]
        total = next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")
        print(f"| {action} | {1000 * (total - spent):.0f} ms |")
        spent = total

    print("| Action | CPU time of the page's thread |\n|---|---:|")
    page.goto(address)
    lap(f"Open, with {page.text_content('#matches')}")
    page.fill("#search", search)
    lap("Search")
    for menu, value in choices.items():
        page.select_option(f"#{menu}", value)
        lap(f"Choose one {menu}")
    page.evaluate("document.getElementById('heat').scrollTop = 600")
    lap("Scroll the heat map")
    page.evaluate("document.querySelector('#rows button').click()")
    lap("Open a test")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--tests", type=int, default=2000)
    parser.add_argument("--runs", type=int, default=2000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        history, report = Path(name, "history"), Path(name, "report.html")
        write_history(history, arguments.tests, arguments.runs)
        command = [arguments.binary, history, "--format=html", f"--repo-root={name}"]
        report.write_bytes(subprocess.check_output(command))
        print(f"The page has {report.stat().st_size / 1e6:.1f} MB.")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        time_actions(browser.new_page(offline=True), report.as_uri(), "errorb", {})


if __name__ == "__main__":
    main()
