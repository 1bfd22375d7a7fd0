"""What differs from runner to runner: links, containers, and artifacts that are not wanted."""

import socket

from shop import BUG, NO_WAITING, blames, junit


def test_bazels_reports_are_read_through_its_link_and_no_other(shop, github, runner, tmp_path):
    for name in ("testlogs", "other"):
        (tmp_path / "bazel-out" / name / "shop").mkdir(parents=True)
        (tmp_path / "bazel-out" / name / "shop" / "test.xml").write_text(junit(BUG))
    link, named = runner.workspace / "bazel-testlogs", {"reports": "bazel-testlogs/**/test.xml"}

    def step(target, inputs):
        link.unlink(missing_ok=True)
        link.symlink_to(tmp_path / "bazel-out" / target)
        return runner.step(github.add_run("push"), NO_WAITING | inputs)

    assert "set `reports: bazel-testlogs" in step("testlogs", {}).log
    assert "a container action cannot follow it" in step("not-mounted/testlogs", named).log
    assert blames(step("other", named)) == {}
    assert blames(step("testlogs", named)) == {"test_total": "new"}


def test_with_upload_off_nothing_is_uploaded_or_missed(shop, github):
    shop.add_past()
    before = len(github.artifacts)
    step = shop.step(github.add_run("push"), inputs={"upload": "false"})
    assert len(github.artifacts) == before and step.report["runs"] == 11
    assert "upload service" not in step.log and step.report["warnings"] == []
    shop.step(github.add_run("push"))
    assert len(github.artifacts) > before


def test_with_upload_off_the_branch_keeps_the_history(shop, github):
    github.push({".github/flaky-detector.toml": 'upload = false\nhistory-branch = "history"\n'})
    for runs in (1, 2):
        github.advance(hours=1)
        assert shop.step(github.add_run("push")).report["runs"] == runs
    assert not github.artifacts


def test_a_container_is_told_that_loopback_is_its_own(shop, github):
    shop.add_past()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        model = {"llm-model": "a", "llm-base-url": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        for home, told in (("/github/home", True), ("/home/runner", False)):
            log = shop.step(github.add_run("push"), inputs=model, env={"HOME": home}).log
            assert "could not be reached" in log and ("loopback is its own" in log) == told
