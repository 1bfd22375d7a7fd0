"""The base as a control: it must run its own code, and leave the change's alone."""

import json
import shutil
import subprocess
import sys
import venv

import pytest
from conftest import needs
from projects import Project, write

NEW = ("new", "keeps-failing")
# Its one test, t, passes if the command in `total` prints 5. It first reads all the sources, as a
# compiler or a linter would, so that having been read is no sign of having been run.
TEST = """
cat src/* > /dev/null 2>&1
total=$(sh ./total) inner=
[ "$total" = 5 ] || inner="<failure message='the total is $total'/>"
echo "<testsuite><testcase name='t'>$inner</testcase></testsuite>" > junit.xml
[ -z "$inner" ]
"""
FLAGS = ["--base", "main", "--retry-command", "sh test.sh {names}"]


def make(folder, total, before, change, files=None):
    """`total` is how the test gets its value. The change gives `src/shop` the text `change`."""
    fixed = {"test.sh": TEST, "total": total, ".gitignore": "junit.xml\nout\nnode_modules\n"}
    project = Project(folder).commit(fixed | {"src/shop": f"echo {before}\n"} | (files or {}))
    return project.commit(change, branch="change")


def with_bug(folder, total, files=None):
    return make(folder, total, 5, {"src/shop": "echo 4\n"}, files)


def on_broken_base(folder, total, change=None, files=None):
    return make(folder, total, 4, change or {"src/shop": "echo 4 # Harmless.\n"}, files)


def failure(project, *flags, status=3, env=None):
    result = project.run("sh", "test.sh", flags=[*FLAGS, *flags], status=status, env=env)
    return result.failures["t"]


def assert_cannot_tell(found, why):
    assert found["cannot_tell"] and "Can't tell" in found["explanation"]
    assert why in found["explanation"]


def test_a_bug_is_blamed_with_counts(tmp_path):
    found = failure(with_bug(tmp_path, "sh src/shop"))
    assert found["explanation"] == "It fails 6 of 6 runs here, and 0 of 5 on main."


@pytest.mark.parametrize(
    "change",
    [
        {"README.md": 'Run it under `if __name__ == "__main__":`.'},
        {"src/shop": "echo 4 # Harmless.\n"},
        {"src/shop": "cat src/new/rate\n", "src/new/rate": "4\n"},
    ],
)
def test_a_broken_base_excuses_a_harmless_change(tmp_path, change):
    project = on_broken_base(tmp_path, "sh src/shop", change).write({"scratch.csv": ""})
    found = failure(project, status=0)
    assert found["explanation"].endswith("and 9 of 9 on main, in the same way.")


def test_a_bug_on_top_of_a_broken_base_is_red(tmp_path):
    project = on_broken_base(tmp_path, "sh src/shop", {"src/shop": "echo 3\n"})
    assert_cannot_tell(failure(project), "but with another error there")


MANY_TESTS = """
for n in $(seq 100 249); do
  echo "<testcase name='t$n'><failure message='the total is $(sh src/shop $n)'/></testcase>"
done | { echo '<testsuite>' && cat && echo '</testsuite>'; } > junit.xml
exit 1
"""


def test_each_of_a_broken_bases_many_failures_is_compared(tmp_path):
    change = {"src/shop": 'if [ "$1" = 240 ]; then echo 3; else echo 4; fi\n'}
    project = make(tmp_path, "", 4, change, {"test.sh": MANY_TESTS})
    failures = project.run("sh", "test.sh", flags=FLAGS, status=3).failures
    assert [name for name, one in failures.items() if one["blame"] != "base"] == ["t240"]


def test_a_shallow_clone_fetches_its_base(tmp_path):
    origin, clone = on_broken_base(tmp_path / "origin", "sh src/shop"), Project(tmp_path / "clone")
    origin.git("checkout", "-q", "main")
    clone.git("clone", "-q", "--depth=1", "--branch=change", f"file://{origin.root}", ".")
    assert failure(clone, status=0)["blame"] == "base"


def test_a_project_beside_the_checkout_is_beside_the_base_too(tmp_path):
    write(tmp_path, {"lib/go.mod": "", "lib/run": "sh src/shop"})
    assert failure(on_broken_base(tmp_path, "sh ../lib/run"), status=0)["blame"] == "base"


# The base loads the change's code.

BUILDS = {
    "in the checkout": ("sh out", "cp src/shop out", "out"),
    "on the PATH": ("till", 'install src/shop "$HOME/bin/till"', "bin/till"),
    "linked from the PATH": (
        "till",
        'install src/shop "$HOME/real"; ln -s "$HOME/real" "$HOME/bin/till"',
        "real",
    ),
    "named by a variable": ('"$TILL"', 'install src/shop "$TILL"', "elsewhere/till"),
    "copied to a named folder": ('sh "$SITE/shop"', 'cp src/shop "$SITE"', "site/shop"),
    "linked from outside": ('sh "$HOME/link"', 'ln -s "$PWD/src/shop" "$HOME/link"', "src/shop"),
}


def built(project, step):
    home = project.root.parent / "home"
    for name in ("bin", "site", "elsewhere"):
        (home / name).mkdir(parents=True)
    project.env |= {"HOME": str(home), "PATH": f"{home}/bin:{project.env['PATH']}"}
    project.env |= {"SITE": f"{home}/site", "TILL": f"{home}/elsewhere/till"}
    assert project.paste(step) == 0
    return project


@pytest.mark.parametrize("where", BUILDS)
def test_what_an_earlier_step_built_excuses_no_bug(tmp_path, where):
    total, step, read = BUILDS[where]
    assert_cannot_tell(failure(built(with_bug(tmp_path, total), step)), f"{read}`")


@pytest.mark.parametrize("where", ["in the checkout", "on the PATH"])
def test_nothing_is_built_from_a_readme(tmp_path, where):
    total, step, _ = BUILDS[where]
    failure(built(on_broken_base(tmp_path, total, {"README.md": ""}), step), status=0)


def test_setup_builds_the_bases_own(tmp_path):
    total, step, _ = BUILDS["in the checkout"]
    found = failure(built(with_bug(tmp_path / "bug", total), step), "--setup", step)
    assert (found["blame"], found["ground"]) == NEW and not found["cannot_tell"]
    failure(built(on_broken_base(tmp_path / "harmless", total), step), "--setup", step, status=0)


def test_setup_may_build_beside_the_checkout(tmp_path):
    step = "mkdir ../build; cp src/shop ../build"
    project = built(with_bug(tmp_path, 'sh "$FOLDER/shop"'), step)
    flags = ["--retry-command", f"FOLDER={tmp_path}/build sh test.sh {{names}}", "--setup", step]
    found = failure(project, *flags, env={"FOLDER": f"{tmp_path}/build"})
    assert found["explanation"].endswith("and 0 of 5 on main.")


def test_setup_is_no_excuse_while_the_tests_read_the_users_build(tmp_path):
    project = with_bug(tmp_path, 'sh "$HOME/link"')
    built(project, 'cp src/shop out; ln -s "$PWD/out" "$HOME/link"')
    assert_cannot_tell(failure(project, "--setup", "cp src/shop out"), "read `out`")


@pytest.mark.parametrize("install", ["ln -s ../src", "cp -r src"])
def test_a_workspaces_package_is_the_bases_own(tmp_path, install):
    files = {"src/package.json": json.dumps({"name": "shop"})}
    for name, prepare, status in (("bug", with_bug, 3), ("harmless", on_broken_base, 0)):
        project = prepare(tmp_path / name, "sh node_modules/shop/shop", files=files)
        built(project, f"mkdir node_modules; {install} node_modules/shop")
        assert not failure(project, status=status)["cannot_tell"]


def test_a_copy_that_another_package_loads_excuses_no_bug(tmp_path):
    files = {"src/package.json": json.dumps({"name": "shop"})}
    project = with_bug(tmp_path, "sh node_modules/user/../shop/shop", files)
    built(project, "mkdir -p node_modules/user; cp -r src node_modules/shop")
    assert_cannot_tell(failure(project), "`node_modules/shop/shop`")


@pytest.mark.parametrize("install", ["editable", "copy"])
def test_an_installed_python_package_is_the_bases_own(tmp_path, install):
    module = "lib/till/__init__.py"
    files = {module: "print(5)", ".gitignore": "junit.xml\nbuild\n__pycache__\n"}
    project = make(tmp_path, "python3 -c 'import till'", 5, {}, files)
    project.commit({module: "print(4)"})
    venv.create(tmp_path / "venv", symlinks=True)
    [site] = (tmp_path / "venv/lib").glob("*/site-packages")
    if install == "editable":
        (site / "till.pth").write_text(f"{project.root}/lib\n")
    else:  # pip leaves a second copy in the checkout.
        for place in (site, project.root / "build/lib"):
            shutil.copytree(project.root / "lib/till", place / "till")
    found = failure(project, env={"PATH": f"{tmp_path}/venv/bin:{project.env['PATH']}"})
    assert found["explanation"].endswith("and 0 of 5 on main.")


def test_a_server_in_the_users_checkout_excuses_no_bug(tmp_path):
    project = on_broken_base(tmp_path, "sh src/shop")
    serve = "import socket; s = socket.create_server(('127.0.0.1', 0)); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", serve], cwd=project.root, **pipes) as server:
        server.stdout.readline()
        found = failure(project)
        server.communicate(b"\n")
    assert_cannot_tell(found, "a server is running")


# The change loads the base's code.


@pytest.mark.parametrize(
    ("total", "step", "why"),
    [
        (*BUILDS["on the PATH"][:2], "bin/till`"),
        (*BUILDS["copied to a named folder"][:2], "site/shop`"),
        ('sh "$HOME/link"', 'ln -sf "$PWD/src/shop" "$HOME/link"', "the base's `src/shop`"),
        ("cd; sh unseen", "cat src/shop | (cd; cat > unseen)", "when `setup` ran"),
    ],
)
def test_a_setup_that_changes_the_users_environment_makes_no_flake(tmp_path, total, step, why):
    found = failure(built(with_bug(tmp_path, total), step), "--setup", step)
    assert found["ground"] == "start-not-restored"
    assert_cannot_tell(found, why)


@pytest.mark.parametrize("folder", ["CARGO_TARGET_DIR", "GOBIN"])
def test_the_command_builds_the_base_in_a_folder_of_its_own(tmp_path, folder):
    total = f'mkdir -p "${folder}"; cp -u src/shop "${folder}"; sh "${folder}/shop"'
    found = failure(with_bug(tmp_path, total), env={folder: str(tmp_path / "shared")})
    assert found["explanation"] == "It fails 6 of 6 runs here, and 0 of 5 on main."


def test_setup_cannot_write_in_the_users_packages(tmp_path):
    jar = "home/.m2/repository/shop/lib/1/lib-1.jar"
    project = with_bug(tmp_path, "sh src/shop", {"pom.xml": ""})
    built(project, "true").write({"node_modules/a/index.js": "mine"})
    write(tmp_path, {jar: "mine", "home/.m2/repository/shop/lib/maven-metadata-local.xml": ""})
    setup = """own=${MAVEN_OPTS##*=}/shop/lib/1/lib-1.jar
    grep -q mine "$own" node_modules/a/index.js; echo base | tee "$own" node_modules/a/index.js"""
    assert not failure(project, "--setup", setup)["cannot_tell"]
    for file in (tmp_path / jar, project.root / "node_modules/a/index.js"):
        assert file.read_text() == "mine"


# The base inherits the change's surroundings.


@pytest.mark.parametrize(
    "path",
    [
        ".github/workflows/ci.yml",
        ".github/scripts/export.sh",
        "requirements.txt",
        "db/migrations/002.py",
        "tests/seed.sql",
        "seed.conf",
    ],
)
def test_what_an_earlier_step_applied_excuses_no_bug(tmp_path, path):
    project = make(tmp_path, "echo $TOTAL", 5, {path: "4"}, {path: "5"})
    assert_cannot_tell(failure(project, env={"TOTAL": "4"}), f"`{path}`")


def test_the_history_speaks_for_a_base_with_other_surroundings(tmp_path):
    history = ["--history", "flaky-detector-results"]
    project = on_broken_base(tmp_path, "sh src/shop", {"requirements.txt": "pytest"})
    project.git("checkout", "-q", "main")
    project.run("sh", "test.sh", flags=[*history, "--budget", "0s"], status=3)
    project.git("checkout", "-q", "change")
    assert failure(project, *history, status=0)["blame"] == "base"


# What the base lacks.

ROWS = """import os, pathlib, pytest
ROWS = {}


@pytest.mark.parametrize("currency", ROWS)
def test_tax(currency):
    with open(os.environ["COUNTS"] + "/" + currency, "a") as count:
        assert (currency, count.write(".") and count.tell()) != ("SEK", 2)
"""


@pytest.mark.once
@pytest.mark.parametrize("table", ["constant", "file"])
def test_a_flaky_row_is_new_wherever_its_table_stands(tmp_path, table):
    def files(rows):
        if table == "constant":
            return {"tests/test_tax.py": ROWS.format(rows)}
        read = "pathlib.Path('tests/rows.csv').read_text().split()"
        return {"tests/test_tax.py": ROWS.format(read), "tests/rows.csv": "\n".join([*rows, ""])}

    project = Project(tmp_path, {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}).commit(files(["EUR"]))
    project.commit(files(["EUR", "SEK"]), branch="change")
    result = project.run(needs("pytest"), flags=["--base", "main", "--repeats", "3"], status=3)
    assert result.verdicts == {"tests.test_tax::test_tax[SEK]": ("new", "adds-flaky-test")}
    assert (project.counts / "EUR").stat().st_size == 1


@pytest.mark.parametrize("edit, turns_of_old", [("", 1), ("    assert currency\n", 4)])
def test_a_new_row_is_repeated_without_the_old_ones(tmp_path, edit, turns_of_old):
    table = """import os, pytest
@pytest.mark.parametrize("currency", [
    "EUR",
{}])
def test_tax(currency):
    print(end=".", file=open(os.environ["COUNTS"] + "/" + currency, "a"), flush=True)
{}"""
    project = Project(tmp_path, {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    project.commit({"test_tax.py": table.format("", "")})
    project.commit({"test_tax.py": table.format('    "SEK",\n', edit)}, branch="change")
    project.run(needs("pytest"), flags=["--base", "main", "--repeats", "3"])
    turns = {file.name: file.stat().st_size for file in project.counts.iterdir()}
    assert turns == {"EUR": turns_of_old, "SEK": 4}


def test_a_test_that_skips_itself_on_the_base_is_not_called_new(tmp_path):
    skips = TEST.replace("total=$(", "[ -e out ] || SKIP='<skipped/>'\ntotal=$(")
    skips = skips.replace('echo "<test', '[ "$SKIP" ] && inner=$SKIP\necho "<test') + "[ $SKIP ]"
    project = on_broken_base(tmp_path, "sh src/shop", files={"test.sh": skips}).write({"out": ""})
    assert_cannot_tell(failure(project, "--setup", "true"), "the test did not run there")
