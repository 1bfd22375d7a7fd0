"""Every re-run starts as the first run did, and none of the user's files is lost on the way."""

import itertools
import os
import re
import shutil
import subprocess
import time

import pytest
from conftest import needs
from projects import Project

IN_CI = {"CI": "true"}
REPORT = """
report() {
  if [ "$1" = 0 ]; then inner=; else inner='<failure message="it went wrong"/>'; fi
  echo "<testsuite><testcase name='t'>$inner</testcase></testsuite>" > junit.xml
  exit "$1"
}
printf . >> "$COUNTS/turn"; turn=$(wc -c < "$COUNTS/turn")
"""
COMMAND = ("sh", "test.sh")


def make(folder, script, files=None):
    ignored = {".gitignore": "junit.xml\nvar/\nnode_modules/\n"}
    return Project(folder).commit({"test.sh": REPORT + script} | ignored | (files or {}))


def contents(project):
    found = {}
    for folder, folders, files in os.walk(project.root):
        folders[:] = [name for name in folders if name not in (".git", "flaky-detector-results")]
        for path in (os.path.join(folder, name) for name in files if name != ".git"):
            with open(path, "rb") as file:
                found[os.path.relpath(path, project.root)] = file.read().decode()
    return found


@pytest.mark.parametrize(
    "left", ["var/cache", "snapshot.txt", "a/__pycache__/a.pyc", "node_modules/.cache/a"]
)
def test_what_the_first_run_wrote_does_not_help_a_rerun(tmp_path, left):
    script = f"[ -e {left} ] && report 0; mkdir -p $(dirname {left}); echo $turn > {left}; report 1"
    project = make(tmp_path, script).write({"node_modules/a/index.js": ""})
    assert project.run(*COMMAND, status=3).verdicts["t"] == ("new", "keeps-failing")
    assert contents(project)[left] == "1\n"


@pytest.mark.parametrize("step", ["echo new > {}", "rm {}", "chmod +x {}"])
@pytest.mark.parametrize("path", ["tracked", "var/ignored"])
def test_what_the_first_run_changed_is_restored(tmp_path, path, step):
    is_old = f"[ ! -x {path} ] && grep -qs old {path}"
    project = make(
        tmp_path, f"{is_old} || report 0; {step.format(path)}; report 1", {"tracked": "old"}
    )
    project.write({"var/ignored": "old"})
    assert project.run(*COMMAND, env=IN_CI, status=3).verdicts["t"] == ("new", "keeps-failing")
    assert subprocess.run(["sh", "-c", is_old], cwd=project.root, check=False).returncode != 0


def test_outside_ci_a_tracked_file_is_never_rewound(tmp_path):
    script = "grep -q old tracked || report 0; echo new > tracked; report 1"
    project = make(tmp_path, script, {"tracked": "old"})
    failure = project.run(*COMMAND, status=3).failures["t"]
    assert (failure["ground"], failure["cannot_tell"]) == ("start-not-restored", True)
    assert "`tracked`" in failure["explanation"]
    assert contents(project)["tracked"] == "new\n"


def test_outside_ci_committed_bytecode_is_rewound(tmp_path):
    path = "a/__pycache__/a.pyc"
    script = f"grep -q old {path} || report 0; echo $turn > {path}; report 1"
    project = make(tmp_path, script, {path: "old"})
    assert project.run(*COMMAND, status=3).verdicts["t"] == ("new", "keeps-failing")
    assert contents(project)[path] == "1\n"


def test_a_changed_dependency_is_named(tmp_path):
    path = "node_modules/a/index.js"
    project = make(tmp_path, f"grep -q new {path} && report 0; echo new >> {path}; report 1")
    failure = project.write({path: "old"}).run(*COMMAND, status=3).failures["t"]
    assert failure["ground"] == "start-not-restored"
    assert path in failure["explanation"]


@pytest.mark.parametrize("turn", [1, 2, 5])
def test_a_persons_edit_wins(tmp_path, turn):
    edits = {"coverage/policy.py": "edited\n", "notes.txt": "edited\n", "var/draft": "edited\n"}
    saves = "; ".join(f"echo edited > {path}" for path in edits)
    script = f"[ $turn = {turn} ] && {{ {saves}; }}; report $((turn == 1))"
    project = make(tmp_path, script, {"coverage/policy.py": "old"})
    project.write({"var/draft": "old", "README.md": "A change."})
    project.run(*COMMAND, status=None)
    assert contents(project).items() >= edits.items()


def at_turns(**steps):
    """A flake's script, during whose turns a person takes these steps."""
    taken = "".join(f"[ $turn = {turn[1:]} ] && {{ {step}; }}\n" for turn, step in steps.items())
    return taken + "report $((turn == 1))"


def kept_versions(project, name):
    return {file.read_text() for file in project.root.parent.glob(f"state/**/replaced-*/**/{name}")}


@pytest.mark.parametrize("path", ["notes.md", "var/settings.toml"])
def test_every_version_that_a_person_saved_is_kept(tmp_path, path):
    saves = {f"t{turn}": f"echo {turn} > new; mv new {path}" for turn in (1, 3, 5)}
    project = make(tmp_path, at_turns(**saves)).write({path: "old", "README.md": "A change."})
    assert "more than one version" in project.run(*COMMAND).log
    assert contents(project)[path] == "5\n"
    assert kept_versions(project, os.path.basename(path)) == {"1\n", "3\n"}


def test_a_persons_renames_deletions_and_folders_stay(tmp_path):
    step = "mv draft.txt final.txt; rm old.txt; mkdir -m 700 private"
    step += "; echo x > \"$(printf 'caf\\351')\""
    project = make(tmp_path, at_turns(t3=step)).write({"draft.txt": "draft", "old.txt": "old"})
    project.run(*COMMAND)
    found = contents(project)
    assert found["final.txt"] == "draft" and found["caf\udce9"] == "x\n"
    assert not found.keys() & {"draft.txt", "old.txt"}
    assert kept_versions(project, "old.txt") == {"old"}
    assert (project.root / "private").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize(
    ("step", "path"),
    [
        ("echo new > draft.py", "draft.py"),
        ("echo new > inner/notes.txt", "inner/notes.txt"),
        ("mkdir a; echo new > a/added.txt; git add a", "a/added.txt"),
        ("git checkout -q other", "other.txt"),
    ],
)
def test_a_persons_work_is_not_moved_from_under_their_hands(tmp_path, step, path):
    project = make(tmp_path, at_turns(t1=step, t2=f'cp {path} "$COUNTS/seen"'))
    project.commit({"other.txt": "new\n"}, branch="other").git("checkout", "-q", "main")
    project.write({"draft.py": "old", "inner/notes.txt": "old"})
    assert project.paste("cd inner && git init -q && git add .") == 0
    assert f"`{path}`" in project.run(*COMMAND, status=3).failures["t"]["explanation"]
    assert (project.counts / "seen").read_text() == "new\n"


def test_a_new_hard_link_changes_no_file(tmp_path):
    project = make(tmp_path, at_turns(t1='ln var/large "$COUNTS/link"')).write({"var/large": ""})
    os.truncate(project.root / "var/large", 200_000_000)
    assert project.run(*COMMAND).verdicts["t"] == ("flaky", "new-flake")


def test_read_only_folders_are_set_aside_and_come_back(tmp_path):
    script = """[ -e var/cache ] && report 0
    mkdir -p var/cache/deep; echo $turn > var/cache/deep/file; chmod -R a-w var/cache; report 1"""
    project = make(tmp_path, script).commit({"README.md": ""}, branch="change")
    (tmp_path / "tmp").mkdir()
    # Root may write anywhere, unless it gives that right up.
    under = [needs("setpriv"), "--bounding-set=-dac_override"] if os.getuid() == 0 else []
    result = project.run(*COMMAND, under=under, env={"TMPDIR": str(tmp_path / "tmp")}, status=3)
    assert result.verdicts["t"][1] != "start-not-restored" and "warning" not in result.log
    assert contents(project)["var/cache/deep/file"] == "1\n"
    assert (project.root / "var/cache").stat().st_mode & 0o222 == 0
    assert not [*tmp_path.glob("tmp/*"), *tmp_path.glob("state/*/*/set-aside")]


def test_a_worktree_with_no_home_loses_nothing(tmp_path):
    project = make(tmp_path, at_turns(t1="echo 1 > a.txt", t3="echo 3 > b.txt"))
    project.git("worktree", "add", "-q", "-b", "change", "../tree")
    project.root = tmp_path / "tree"
    project.write({"README.md": ""}).run(*COMMAND, env={"HOME": "", "XDG_STATE_HOME": ""})
    assert contents(project).items() >= {"a.txt": "1\n", "b.txt": "3\n"}.items()
    assert not list(tmp_path.glob(".tree*"))


def test_a_link_and_another_repository_are_not_entered(tmp_path):
    (tmp_path / "outside").mkdir()
    script = "echo $turn >> link/log; echo $turn >> inner/.git/log; report $((turn == 1))"
    project = make(tmp_path, script).write({"inner/.git/log": ""})
    (project.root / "link").symlink_to(tmp_path / "outside")
    attempts = project.run(*COMMAND).failures["t"]["attempts"]
    for log in (tmp_path / "outside/log", project.root / "inner/.git/log"):
        assert len(log.read_text().split()) == attempts


def test_a_file_that_another_program_holds_open_stays(tmp_path):
    project = make(tmp_path, "echo $turn >> var/server.log; report $((turn == 1))")
    with open(project.write({"var/server.log": ""}).root / "var/server.log", "a") as log:
        attempts = project.run(*COMMAND).failures["t"]["attempts"]
        log.write("last\n")
    assert len(contents(project)["var/server.log"].split()) == attempts + 1


def test_what_a_round_left_running_is_ended_before_the_next(tmp_path):
    script = """flock -n "$COUNTS/port" true || report 1
    [ $turn = 1 ] || report 0
    setsid flock "$COUNTS/port" sleep 600 > /dev/null 2>&1 &
    while flock -n "$COUNTS/port" true; do :; done; report 1"""
    assert make(tmp_path, script).run(*COMMAND).verdicts["t"] == ("flaky", "new-flake")


def test_reset_restores_what_is_outside(tmp_path):
    project = make(tmp_path, '[ -e "$COUNTS/table" ] && report 0; touch "$COUNTS/table"; report 1')
    result = project.run(*COMMAND, flags=["--reset", 'rm "$COUNTS/table"'], status=3)
    assert result.verdicts["t"] == ("new", "keeps-failing")
    project.forget_counts()
    result = project.run(*COMMAND, flags=["--reset", "false"], status=3)
    assert result.verdicts["t"] == ("new", "start-not-restored")


def test_without_reset_a_second_run_of_the_change_tells(tmp_path):
    project = make(tmp_path, '[ -e "$COUNTS/table" ] && report 0; touch "$COUNTS/table"; report 1')
    project.commit({"README.md": ""}, branch="change")
    flags = ["--history", "flaky-detector-results", "--base", "main"]
    project.run(*COMMAND, flags=flags)
    project.forget_counts()
    assert project.run(*COMMAND, flags=flags, status=3).verdicts["t"][1] == "fails-first-attempt"


# It interrupts the run on its third turn, so that there are few steps to try.
WRITER = """
[ $turn = 1 ] && [ "$NO_WATCHDOG" ] && for child in $(cat /proc/$PPID/task/*/children); do
  grep -qa -e --watchdog /proc/$child/cmdline && kill -9 $child
done
[ $turn = 3 ] && { kill -INT $PPID; exec sleep 60; }
echo "turn $turn" | tee tracked var/ignored > report.log
mkdir -p var/new/deep && echo "turn $turn" > var/new/deep/file
rm var/deleted
report 1
"""
FIRST_RUNS = {
    path: "turn 1\n" for path in ("tracked", "var/ignored", "report.log", "var/new/deep/file")
}
UNTOUCHED = {"draft.txt": "mine", "var/own": "mine"}
CHANGING_CALLS = ["rename", "renameat2", "unlink", "unlinkat", "rmdir", "mkdir", "write"]


def each_step(tmp_path, call, fault, env):
    """Runs with a fault in the first such system call, then the second, and so on to the last."""
    trace, only = tmp_path / "trace", []
    project = make(tmp_path / "step", WRITER, {"tracked": "old"})
    (project.root / ".git").rename(tmp_path / "git")
    start = contents(project) | {"var/ignored": "old", "var/deleted": "old"} | UNTOUCHED
    for number in itertools.count(1):
        # A link to one repository saves starting git three times for each step.
        shutil.rmtree(tmp_path / "step", ignore_errors=True)  # The watchdog may be tidying too.
        project = Project(tmp_path / "step").write(start | {".git": f"gitdir: {tmp_path}/git"})
        strace = [needs("strace"), "-y", "-o", trace, "-e", call, *only]
        if only or call != "write":
            strace += ["-e", f"inject={call}:{fault}:when={number - bool(only)}"]
        with project.start(*COMMAND, env=env, under=strace) as process:
            process.communicate(timeout=60)
        if call == "write" and not only:  # The first run tells which writes go to kept files.
            files = set(re.findall(r"<(.*/set-aside/.*?)>", trace.read_text()))
            only = [word for file in files for word in ("-P", file)]
            assert only
        elif not re.search("INJECTED|killed by SIGKILL", trace.read_text()):
            return
        elif (project.counts / "turn").exists():
            yield project


def assert_whole(project):
    """The user's own files are there, and so is some run's version of each that the tests write."""
    found = contents(project)
    assert found.items() >= UNTOUCHED.items()
    assert all(found[path].startswith("turn") for path in FIRST_RUNS)
    assert "var/deleted" not in found
    assert not list(project.root.parent.glob("state/*/*/set-aside"))


@pytest.mark.once
@pytest.mark.parametrize("call", CHANGING_CALLS)
@pytest.mark.parametrize("watchdog", [True, False])
def test_a_kill_at_any_step_loses_nothing(tmp_path, call, watchdog):
    env = IN_CI | {"NO_WATCHDOG": "" if watchdog else "1"}
    for project in each_step(tmp_path, call, "signal=KILL", env):
        deadline = time.monotonic() + 30
        while watchdog and list(project.root.parent.glob("state/*/*/set-aside")):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        if not watchdog:
            project.run("true")
        assert_whole(project)
        for path, text in FIRST_RUNS.items():
            # After a while, a re-run's version may be a person's, so it stays.
            kept = [] if watchdog else project.root.parent.glob(f"state/**/first/{path}")
            assert text in [file.read_text() for file in (project.root / path, *kept)]


@pytest.mark.once
@pytest.mark.parametrize("call", ["rename", "renameat2", "mkdir", "write"])
@pytest.mark.weekly
def test_a_full_disk_at_any_step_loses_nothing(tmp_path, call):
    for project in each_step(tmp_path, call, "error=ENOSPC", IN_CI):
        project.run("true")
        assert_whole(project)
