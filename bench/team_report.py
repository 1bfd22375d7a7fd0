#!/usr/bin/env python3
"""Time the page for thirty repositories: making it, and using it in Chromium."""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from page_speed import OFFLINE, time_actions
from playwright.sync_api import sync_playwright


def make_page(binary: str, histories: Path, page: Path) -> tuple[float, float]:
    """Its seconds and megabytes."""
    started = time.perf_counter()
    with page.open("wb") as out:
        command = [binary, str(histories), "--format=html", f"--repo-root={page.parent}"]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=out).pid, 0)
    if status != 0:
        raise SystemExit("The scan failed.")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("large_history")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        histories, page = Path(name, "histories"), Path(name, "report.html")
        histories.mkdir()
        for number in range(1, 31):
            file = str(histories / f"{number}.fdh")
            subprocess.run(
                [arguments.large_history, "team", "5000", "1000", str(number), file], check=True
            )
        one, _ = make_page(arguments.binary, histories / "1.fdh", page)
        seconds, megabytes = make_page(arguments.binary, histories, page)
        print(
            f"{seconds:.1f} s ({seconds / one:.0f} times one repository's) and {megabytes:.0f} MB."
        )
        print(f"The page has {page.stat().st_size / 1e6:.1f} MB.")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        choices = {"owner": "@octo/team-7", "repository": "octo/service-2"}
        time_actions(browser.new_page(offline=True), page.as_uri(), "timeout", choices)


if __name__ == "__main__":
    main()
