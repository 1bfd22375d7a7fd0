"""Completion, loaded as the package installs it, in the real shells."""

import os
import pty
import select
import shutil
import subprocess

import pytest
from conftest import BASE_ENV, BINARY, ROOT, needs

pytestmark = pytest.mark.once

LOADERS = ROOT / "cmake" / "completions"
COMPLETED = {
    "compl": "completion",
    "completion z": "completion zsh",
    "--min-fl": "--min-flips",
    "scan --rule fl": "scan --rule flips",
    "scan --rule=ev": "scan --rule=evidence",
    "nigh": "nightly.xml",
    "scan --min-flips 2 nigh": "scan --min-flips 2 nightly.xml",
    "nightly.xml --window": "nightly.xml --window-days",
    "scan two": r"scan two\ words.xml",
    # There is nothing to offer for these.
    "scan --min-flips nigh": "scan --min-flips nigh",
    "completion --min-fl": "completion --min-fl",
    "completion nigh": "completion nigh",
}


@pytest.fixture
def place(tmp_path):
    """How to start a shell in a folder with some reports."""
    for name in ("nightly.xml", "two words.xml"):
        (tmp_path / name).touch()
    path = f"{BINARY.parent}:{BASE_ENV['PATH']}"
    return {"cwd": tmp_path, "env": {"PATH": path, "HOME": str(tmp_path), "TERM": "dumb"}}


def press_tab(shell, setup, place):
    """Type each line and Tab at a terminal, then turn it into a comment in a file."""
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        shell, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True, **place
    ) as process:

        def enter(keys):
            os.write(ours, f"{keys}; echo ready$((6 * 7))\n".encode())
            shown = b""
            while b"ready42" not in shown:
                assert select.select([ours], [], [], 30)[0], shown
                shown += os.read(ours, 4096)

        try:
            enter(setup)
            for typed in COMPLETED:
                enter(f"flaky-detector {typed}\t\x01echo '\x05' >>lines")
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
    lines = (place["cwd"] / "lines").read_text().splitlines()
    return [line.removeprefix("flaky-detector ").strip() for line in lines]


def test_bash(place):
    lines = press_tab([needs("bash"), "--norc", "-i"], f". '{LOADERS}/bash'", place)
    assert lines == list(COMPLETED.values())


def test_zsh(place):
    shutil.copy(LOADERS / "zsh", place["cwd"] / "_flaky-detector")
    setup = "bindkey -e; fpath+=$PWD; autoload compinit; compinit -u -D"
    assert press_tab([needs("zsh"), "-f", "-i"], setup, place) == list(COMPLETED.values())


def test_fish(place):
    script = "source $argv[1]; for line in $argv[2..]; echo (complete -C $line | cut -f1)[1]; end"
    typed = [f"flaky-detector {line}" for line in COMPLETED]
    command = [needs("fish"), "--no-config", "-c", script, LOADERS / "fish", *typed]
    offers = subprocess.check_output(command, text=True, **place).splitlines()
    lines = [
        f"{line.rpartition(' ')[0]} {offer.replace(' ', chr(92) + ' ')}".strip() if offer else line
        for line, offer in zip(COMPLETED, offers, strict=True)
    ]
    assert lines == list(COMPLETED.values())


def test_another_shell_is_bad_usage(detector):
    assert "one of bash, zsh, fish, not 'csh'" in detector("completion", "csh", status=2).stderr
