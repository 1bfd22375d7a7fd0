"""`merge` and `fetch`."""

import json
import os
import pty
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import BASE_ENV, BINARY
from histories import Repository
from travels import history_file, project

__all__ = ["project"]


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path)


@pytest.fixture
def fetch(detector, github):
    def run(*arguments, **options):
        flags = "-o", "history", "--format", "json", "--max-wait", "0"
        return detector("fetch", github.repository, *flags, *arguments, env=github.env, **options)

    return run


def test_a_history_file_scans_as_its_reports_do(detector, repository, tmp_path):
    repository.runs("PFPRSFP").runs("FP", pull=3).runs("PF", variant="windows")
    assert "11 runs of 40 tests" in detector("merge", "history", "-o", "out/file").stdout
    scans = [
        detector("scan", one, "--all", "--format", "json").stdout for one in ("history", "out/file")
    ]
    assert scans[0] == scans[1]


def test_order_and_repetition_change_no_byte(detector, repository, tmp_path):
    runs = sorted(repository.runs("PFPFR").history.iterdir())
    detector("merge", "history", "-o", "whole")
    for run in [*reversed(runs), runs[2]]:
        detector("merge", run, "-o", "piecemeal")
    detector("merge", "piecemeal", "whole", "-o", "both")
    assert len({(tmp_path / name).read_bytes() for name in ("whole", "piecemeal", "both")}) == 1


def test_twenty_merges_into_one_file_lose_no_run(detector, repository):
    runs = list(repository.runs("PF" * 10).history.iterdir())
    with ThreadPoolExecutor(len(runs)) as pool:
        list(pool.map(lambda run: detector("merge", run, "-o", "file"), runs))
    assert json.loads(detector("scan", "file", "--format", "json").stdout)["runs"] == 20


def test_merging_through_a_link_fills_the_file_behind_it(detector, repository, tmp_path):
    (tmp_path / "shared").mkdir()
    link = tmp_path / "link"
    link.symlink_to("shared/file")
    for run in repository.runs("PFP").history.iterdir():
        detector("merge", run, "-o", link)
    scanned = detector("scan", tmp_path / "shared/file", "--format", "json")
    assert link.is_symlink() and json.loads(scanned.stdout)["runs"] == 3


def test_age_counts_from_the_newest_run(detector, repository):
    repository.runs("FF").wait(100).runs("PPP")
    later = {"FLAKY_DETECTOR_NOW": "2031-01-01T00:00:00Z"}
    result = detector("merge", "history", "-o", "short", "--format", "json", env=later)
    assert (json.loads(result.stdout)["runs"], json.loads(result.stdout)["pruned"]) == (3, 2)
    assert "--keep-days" in result.stderr
    assert "5 runs" in detector("merge", "history", "-o", "long", "--keep-days", "200").stdout


@pytest.mark.parametrize(
    "spoil, words",
    [
        (lambda good: good[:8] + b"\x02" + good[9:], "newer flaky-detector"),
        (lambda good: good[:-1], "damaged"),
        (lambda good: b"<testsuite/>", "not a history file"),
    ],
)
def test_an_output_that_would_be_lost_is_left_alone(detector, repository, tmp_path, spoil, words):
    repository.runs("PF")
    detector("merge", "history", "-o", "file")
    spoilt = spoil((tmp_path / "file").read_bytes())
    (tmp_path / "file").write_bytes(spoilt)
    assert words in detector("merge", "history", "-o", "file", status=1).stderr
    assert (tmp_path / "file").read_bytes() == spoilt


def test_merge_needs_an_output_and_a_run(detector, repository, tmp_path):
    assert "-o FILE" in detector("merge", "history", status=2).stderr
    assert "No runs" in detector("merge", "history", "-o", "file", status=1).stderr
    assert not (tmp_path / "file").exists()


@pytest.mark.threads
def test_fetch_goes_on_where_it_stopped(fetch, project, github):
    project.past("PF" * 10)
    project.past("F", fork=True)
    first = json.loads(fetch("--request-budget", "10").stdout)
    second = json.loads(fetch().stdout)
    assert first["partial"] and not second["partial"]
    assert first["artifacts"] + second["artifacts"] == second["runs"] == 20
    assert json.loads(fetch().stdout)["requests"] <= 3
    assert not any(request.is_write for request in github.requests)


def test_fetch_reads_what_steps_stored(fetch, detector, project, github):
    project.past("PF", days=1)
    project.push("P")
    step = project.change(github.add_pull(), "F")
    github.advance(days=2)
    fetch()
    scans = [
        detector("scan", one, "--all", "--format", "json").stdout
        for one in ("history", history_file(step))
    ]
    assert scans[0] == scans[1] and json.loads(scans[0])["runs"] == 4


def test_fetch_says_why_it_found_nothing(fetch, project, github, tmp_path):
    project.past("PF", "results")
    assert "--artifacts" in fetch(status=1).stderr
    github.fail(500, match="/artifacts", times=4)
    assert "500" in fetch(status=1).stderr
    assert not (tmp_path / "history").exists()
    assert json.loads(fetch("--artifacts", "results").stdout)["runs"] == 2


def test_fetch_draws_a_bar_on_a_terminal_only(fetch, project, github, tmp_path):
    project.past("PFP")
    assert fetch().stderr == ""
    screen, terminal = pty.openpty()
    command = [BINARY, "fetch", github.repository, "-o", tmp_path / "other"]
    subprocess.run(command, env=BASE_ENV | github.env, stderr=terminal, check=True)
    assert b"] 3/3" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
