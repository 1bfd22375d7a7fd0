"""Which files make which run, in what order, and what becomes of bad ones."""

import json

import pytest
from report_files import FAILURE, case, put, suite, zipped

pytestmark = pytest.mark.threads

GATE = ("--fail-on", "new-failures")


def report(outcome, day=None, attributes=""):
    time = f'timestamp="2026-03-{day:02}T01:00:00"' if day else ""
    test = case("t", FAILURE if outcome == "F" else "")
    return suite(test, attributes=f'id="0" {time} {attributes}')


def timed_reports(pattern):
    return {f"run-{day}.xml": report(one, day) for day, one in enumerate(pattern, start=8)}


@pytest.fixture
def scan(detector, tmp_path):
    def run(files, *arguments, status=0):
        for name, content in files.items():
            put(tmp_path / name, content)
        result = detector(*arguments, "--all", "--format", "json", status=status)
        return json.loads(result.stdout)

    return run


def pattern(found):
    return found["tests"][0]["pattern"]


def warned(found):
    return {warning["file"]: warning["message"] for warning in found["warnings"]}


def inside(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


def test_files_sub_folders_and_zips_in_a_folder_are_runs(scan):
    files = {
        "a.xml": report("P", 1),
        "b/deep/one.xml": report("F", 2),
        "b/two.xml": suite(case("u")),
        "b/coverage.xml": "<coverage/>",
        "b/shot.png": b"\x89PNG",
        "b/package.json": {"name": "shop"},
        "c.zip": zipped({"x.zip": zipped({"r.xml": report("P", 3)}), "__MACOSX/._r.xml": "junk"}),
        "notes.txt": "hello",
    }
    found = scan(inside("h", files), "h")
    assert (found["runs"], found["executions"], pattern(found)) == (3, 4, "PFP")
    assert found["warnings"] == []


def test_a_zip_is_one_run_unless_its_reports_repeat_each_other(scan):
    assert pattern(scan({"h.zip": zipped(inside("h", timed_reports("PFPF")))}, "h.zip")) == "PFPF"
    artifact = zipped({"a.xml": report("P", 1), "b.xml": suite(case("u"))})
    assert scan({"artifact.zip": artifact}, "artifact.zip")["runs"] == 1


def test_run_json_beats_a_reports_time_and_joins_shards(scan):
    files = {}
    for run, outcome, day in [(1, "F", 9), (2, "F", 8), (3, "P", 7)]:
        for shard, content in enumerate([report(outcome, day), suite(case("u"))]):
            metadata = {"id": run, "shard": shard, "started_at": f"2026-04-0{run}T00:00:00Z"}
            files |= inside(f"h/{run}-{shard}", {"run.json": metadata, "junit.xml": content})
    found = scan(files, "h")
    assert (found["runs"], found["executions"], pattern(found)) == (3, 6, "FFP")
    assert scan({}, *(name for name in files if name.endswith(".xml"))) == found
    assert scan({}, "h/1-0")["runs"] == 1


def test_legs_below_one_sub_folder_stay_apart(scan):
    files = {}
    for variant, outcome in [("linux", "P"), ("windows", "F")]:
        leg = {"run.json": {"id": "1", "variant": variant}, "junit.xml": report(outcome, 1)}
        files |= inside(f"h/1/{variant}", leg)
    assert scan(files, "h")["runs"] == 2


def test_a_wrong_value_in_run_json_is_named(scan):
    files = {"h/1/run.json": {"started_at": "yesterday"}, "h/1/junit.xml": report("P", 1)}
    assert "started_at" in warned(scan(files, "h"))["h/1/run.json"]


@pytest.mark.parametrize("time", ["", "1970-01-01T00:00:00", "2020-01-01T00:00:00"])
def test_runs_without_a_usable_time_go_by_name(scan, time):
    files = {
        f"h/run-{number}.xml": report(outcome, attributes=f'timestamp="{time}"')
        for number, outcome in [(2, "F"), (9, "F"), (10, "P")]
    }
    found = scan(files, "h")
    assert pattern(found) == "FFP"
    assert ["natural order of name" in message for message in warned(found).values()] == [True]


def test_one_name_in_several_folders_stays_apart_but_repeats_count_once(scan):
    files = {f"ci{number}/junit.xml": report(one) for number, one in enumerate("FFP", start=9)}
    assert pattern(scan(files, *files, "./ci9/junit.xml", "ci10")) == "FFP"
    copies = inside("a", timed_reports("PF")) | inside("b", timed_reports("PF"))
    assert scan(copies, "a", "b", "a/run-8.xml")["runs"] == 2


def test_run_id_names_the_run(scan):
    files = {f"h/{name}.xml": suite(case(name), attributes='run-id="7"') for name in "ab"}
    assert scan(files, "h")["runs"] == 1


def test_reports_of_one_run_that_disagree_are_a_failure_and_no_retry(scan):
    found = scan({"h/1/a.xml": report("F", 1), "h/1/b.xml": report("P", 1)}, "h")
    assert (pattern(found), found["tests"][0]["status"]) == ("F", "healthy")
    assert "failed in another" in warned(found)["h/1"]


@pytest.mark.parametrize("current", ["h/run-9.xml", "h/late", "h/late/", "h/last.zip"])
def test_a_current_run_that_is_also_in_the_history_counts_once(scan, current):
    more = {"late/junit.xml": report("P"), "last.zip": zipped({"junit.xml": report("P", 20)})}
    assert scan(inside("h", timed_reports("PP") | more), "h", "--current", current)["runs"] == 4


BAD_FILES = {
    "cut.xml": report("F", 3)[:-9],
    "empty.xml": "",
    "prolog.xml": '<?xml version="1.0"?><testsu',
    "results.json": '{"numFai',
    "cut.zip": zipped({"junit.xml": report("F", 3)})[:-30],
    "header.xml": suite(attributes='failures="1"'),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_named_and_never_lets_the_gate_pass(scan, name):
    history = inside("h", timed_reports("PP"))
    found = scan(history | {f"h/{name}": BAD_FILES[name]}, "h")
    assert (pattern(found), list(warned(found))) == ("PP", [f"h/{name}"])
    scan({"now/good.xml": report("P", 20), "now/log.txt": ""}, "h", "--current", "now", *GATE)
    scan({f"now/{name}": BAD_FILES[name]}, "h", "--current", "now", *GATE, status=3)


DEEP = "<testsuite>" * 300 + case("t") + "</testsuite>" * 300
LARGE = suite(case("t", f"<system-out>{' ' * 2_000_000}</system-out>"))


@pytest.mark.parametrize(
    ("name", "content", "flag", "low", "high"),
    [
        ("deep.xml", DEEP, "--max-depth", 256, 302),
        ("deep.xml", DEEP.replace("<testsuite>", '<testsuite a="/>">'), "--max-depth", 256, 302),
        ("large.xml", LARGE, "--max-report-mb", 1, 2),
        ("large.zip", zipped({"a.xml": LARGE}), "--max-report-mb", 1, 2),
        ("large.zip", zipped({"in.zip": zipped({"a.xml": LARGE})}), "--max-archive-mb", 1, 2),
        ("many.zip", zipped({"a.xml": report("P"), "b": ""}), "--max-archive-entries", 1, 2),
    ],
    ids=range(6),
)
def test_limits_are_named_and_can_be_raised(detector, tmp_path, name, content, flag, low, high):
    put(tmp_path / name, content)
    refusal = detector(name, flag, low, status=1).stderr
    assert name in refusal and flag in refusal and "No test runs parsed." in refusal
    assert "Scanned 1 test" in detector(name, flag, high).stdout


def test_depth_is_no_danger_to_the_stack(detector, tmp_path):
    put(tmp_path / "deep.xml", "<testsuite>" + "<a>" * 200_000 + case("t") + "</a>" * 200_000)
    with (tmp_path / "deep.xml").open("a") as file:
        file.write("</testsuite>")
    assert "Scanned 1 test" in detector("deep.xml", "--max-depth", 1_000_000).stdout


def test_a_missing_input(detector):
    assert "Input not found: nowhere" in detector("nowhere", status=1).stderr
