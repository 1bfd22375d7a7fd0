"""The whole main job, from real pytest to a quarantine that retries the right tests.

With $FLAKY_IMAGE set, as scripts/try-image does, the Action runs in that buildah image.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import BASE_ENV, BINARY, ROOT
from fake_github import Runner, local

pytestmark = pytest.mark.once

SHOP = ROOT / "examples" / "shop"
IMAGE = os.environ.get("FLAKY_IMAGE")
FLAKY = [
    "tests/test_payments.py::TestCheckout::test_card_is_charged",
    "tests/test_suggestions.py::test_tea_is_suggested",
]
# Each of those fails its first try with this seed.
UNLUCKY = 30


def buildah(*arguments):
    return subprocess.check_output(["buildah", *arguments], text=True).strip()


@pytest.fixture
def container():
    name = buildah("from", "--pull-never", IMAGE)
    yield name
    buildah("rm", name)


@pytest.fixture
def launcher(request):
    if not IMAGE:
        return local(BINARY)
    container = request.getfixturevalue("container")
    # `buildah run` does not look at these itself.
    config = json.loads(buildah("inspect", "--type", "image", IMAGE))["OCIv1"]["config"]

    def launch(variables, workspace, temporary):
        mounts = {str(workspace): "/github/workspace", str(temporary): "/github/runner_temp"}
        command = ["buildah", "run", "--network=host", "--workingdir=/github/workspace"]
        command += [f"--volume={outside}:{inside}" for outside, inside in mounts.items()]
        for name, value in variables.items():
            for outside, inside in mounts.items():
                value = inside + value[len(outside) :] if value.startswith(outside) else value
            command.append(f"--env={name}={value}")
        return [*command, container, "--", *config["Entrypoint"], *config["Cmd"]], os.environ

    return launch


def run_pytest(folder, seed):
    return subprocess.run(
        [sys.executable, "-m", "pytest", "-v", "--junitxml=junit.xml"],
        cwd=folder,
        env={**BASE_ENV, "SHOP_SEED": str(seed)},
        capture_output=True,
        text=True,
        check=False,
    )


def with_outcome(word, result):
    return re.findall(rf"^(\S+) {word} ", result.stdout, re.M)


def test_twenty_runs_lead_to_one_comment_and_one_pull_request(github, launcher, tmp_path):
    def job(name, revision):
        github.git.checkout(revision, tmp_path / name)
        return Runner(github, tmp_path / name, launcher)

    sources = [path for path in SHOP.rglob("*") if path.suffix in (".py", ".ini", ".txt")]
    github.push({str(path.relative_to(SHOP)): path.read_text() for path in sources})
    on_main = job("main", "main").workspace
    for seed in range(21, 41):
        run_pytest(on_main, seed)
        report = (on_main / "junit.xml").read_text()
        github.add_artifact(github.add_run("push"), "junit", {"junit.xml": report})
        github.advance(hours=8)

    tax = (SHOP / "shop" / "tax.py").read_text()
    change = github.add_pull("lower-tax", {"shop/tax.py": tax.replace("19", "16")})
    on_change, weekly = job("change", change.head_sha), job("weekly", "main")
    run_pytest(on_change.workspace, UNLUCKY)

    change_run, weekly_run = github.add_run("pull_request", pull=change), github.add_run("schedule")

    def run_both():
        return on_change.step(change_run), weekly.step(weekly_run)

    triage, quarantine = run_both()

    assert {f["id"].split("::")[-1]: f["blame"] for f in triage.report["failures"]} == {
        "test_card_is_charged": "flaky",
        "test_german_rate": "new",
        "test_tea_is_suggested": "flaky",
    }
    [comment] = github.comments
    [pull] = [pull for pull in github.pulls.values() if pull is not change]
    assert comment.number == change.number
    assert "test_german_rate" in comment.body
    assert (pull.branch, pull.draft, pull.state) == ("flaky-quarantine", True, "open")
    assert quarantine.outputs["pull-request-url"] == github.url(f"pull/{pull.number}")
    assert quarantine.messages("warning") == []

    def published():
        pulls = [(pull.head_sha, pull.title, pull.body) for pull in github.pulls.values()]
        return [comment.body for comment in github.comments], pulls

    before = published()
    run_both()
    assert published() == before

    result = run_pytest(job("quarantined", "flaky-quarantine").workspace, UNLUCKY)
    assert with_outcome("RERUN", result) == FLAKY
    assert result.returncode == 0, result.stdout
    assert sorted(github.git("diff", "--name-only", "main", "flaky-quarantine").split()) == [
        ".github/flaky-quarantine.json",
        *(test.split("::")[0] for test in FLAKY),
    ]


if IMAGE:

    def test_the_image_holds_one_program_certificates_and_licences(container):
        root = Path(buildah("mount", container))
        files = {str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir()}
        licences = {name for name in files if name.startswith("usr/share/doc/flaky-detector/")}
        assert files - licences == {"usr/bin/flaky-detector", "etc/ssl/certs/ca-certificates.crt"}
        assert "usr/share/doc/flaky-detector/licences/libssl-dev" in licences
