"""How commands run from a shell find their repository and token."""

import os
import subprocess

import pytest
from fake_github import FakeGitHub
from fake_github.openapi import contract_problems
from fake_github.routing import Request
from shop import FLAKE, junit


@pytest.fixture
def open_pr(detector, github, tmp_path):
    """`--open-pr` in a clone with this remote, and with no variable that names the repository."""
    (tmp_path / "runs").mkdir()
    for number in range(4):
        (tmp_path / "runs" / f"{number}.xml").write_text(junit(FLAKE if number % 2 else {}))
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)

    def run(remote, status=0, **variables):
        subprocess.run(["git", "-C", tmp_path, "config", "remote.origin.url", remote], check=True)
        env = github.env | {"GITHUB_REPOSITORY": ""} | variables
        return detector("runs", "--open-pr", env=env, status=status)

    return run


@pytest.mark.parametrize(
    "remote",
    [
        "git@github.example:octo/shop.git",
        "ssh://git@github.example:22/octo/shop",
        "https://me:secret@github.example/octo/shop.git/",
    ],
)
def test_the_repository_comes_from_the_remote(open_pr, github, remote):
    open_pr(remote)
    assert len(github.pulls) == 1


def test_without_a_repository_it_says_what_to_set(open_pr):
    assert "Set GITHUB_REPOSITORY" in open_pr("/srv/git/shop.git", status=1).stderr
    assert "OWNER/REPO" in open_pr("", status=2, GITHUB_REPOSITORY="octo/../x").stderr


def test_the_token_is_gh_token_then_github_token_then_a_login(open_pr, github, tmp_path):
    remote, folder = "git@github.example:octo/shop", tmp_path / "bin"
    folder.mkdir()
    gh = folder / "gh"
    gh.write_text('#!/bin/sh\n[ "$*" = "auth token --hostname 127.0.0.1" ] && echo "$LOGIN"\n')
    gh.chmod(0o755)
    path = f"{folder}:{os.environ['PATH']}"

    assert "gh auth login" in open_pr(remote, status=1, GH_TOKEN="", PATH=path).stderr
    assert github.requests == []
    open_pr(remote, GITHUB_TOKEN="wrong", PATH=path, LOGIN="wrong")
    open_pr(remote, GH_TOKEN="", GITHUB_TOKEN=github.token, PATH=path, LOGIN="wrong")
    open_pr(remote, GH_TOKEN="", PATH=path, LOGIN=github.token)


def test_the_check_against_githubs_description_finds_faults():
    with FakeGitHub(secure=False) as github:
        headers = {"user-agent": "test", "authorization": f"Bearer {github.token}"}
        path = "/repos/octo/shop/issues/1/comments"
        body = b'{"body": "text", "bdy": 1}'
        github.gateway.answer(Request("api", "POST", path, {}, headers, body, 0))
        github.comments[0].body = 7
        github.gateway.answer(Request("api", "GET", path, {"size": "1"}, headers, b"", 0))
        github.gateway.answer(Request("storage", "GET", "/x", {}, headers, b"", 0))
        problems = "\n".join(contract_problems(github))
    for words in ("'bdy'", "unknown parameter size", "7 is not of type", "another origin"):
        assert words in problems
