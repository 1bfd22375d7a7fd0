#include <fmt/format.h>

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <map>
#include <numeric>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "memory_tree.hpp"
#include "source/changed_lines.hpp"
#include "source/marker.hpp"
#include "support/text.hpp"

namespace flaky::source_test {
namespace {

using source::Marker;
using source::MarkerEditor;
using source::Removal;
using source::Whereabouts;
using testing::Files;

/// Like a repository on GitHub, it counts every read.
struct CountingTree : testing::MemoryTree {
  using MemoryTree::MemoryTree;
  std::set<std::string> reads;

  std::optional<std::string> read(const std::string& path) override {
    BOOST_TEST(reads.insert(path).second, path << " is read twice");
    return MemoryTree::read(path);
  }
};

Test test_named(const std::string& id, Runner runner) {
  const std::size_t end = contains(id, "|") ? id.find('|') : id.find("::");
  return {.id = replace_all(id, "|", "::"),
          .name_offset = static_cast<std::uint32_t>(end + 2),
          .runner = runner};
}

Files edited(Files files, const MarkerEditor& editor) {
  for (const source::FileEdit& edit : editor.edits()) {
    files.erase(edit.path);
    if (edit.after) files[edit.path] = *edit.after;
  }
  return files;
}

/// Sources show «what marking inserts» and ‹what it takes out›.
Files version_of(const Files& drawn, bool marked) {
  const std::string open = marked ? "‹" : "«";
  const std::string close = marked ? "›" : "»";
  Files files;
  for (auto [path, text] : drawn) {
    for (auto at = text.find(open); at != std::string::npos; at = text.find(open)) {
      text.erase(at, text.find(close, at) + close.size() - at);
    }
    for (const char* sign : {"«", "»", "‹", "›"}) text = replace_all(text, sign, "");
    if (!text.empty()) files[path] = text;
  }
  return files;
}

void check_equal(const Files& actual, const Files& expected) {
  BOOST_TEST(actual.size() == expected.size());
  for (const auto& [path, text] : expected) {
    BOOST_TEST((actual.contains(path) ? actual.at(path) : "") == text);
  }
}

std::vector<Marker> place_all(MarkerEditor& editor, const std::vector<std::string>& ids,
                              Runner runner) {
  std::vector<Test> tests;
  tests.reserve(ids.size());
  for (const std::string& id : ids) tests.push_back(test_named(id, runner));
  std::vector<Marker> markers;
  for (const source::Placement& placement : editor.place(tests)) {
    BOOST_TEST_REQUIRE(placement.marker.has_value(), ids.front() << ": " << placement.refusal);
    markers.push_back(*source::marker_from_json(source::marker_to_json(*placement.marker)));
  }
  return markers;
}

/// Marks the tests, then takes the markers off in every order, each time with a new editor.
void check_marking(Runner runner, const std::vector<std::string>& ids, const Files& drawn) {
  const Files original = version_of(drawn, false);
  CountingTree tree{original};
  MarkerEditor editor{tree, {}};
  const std::string normalised_code = *editor.normalised_code(test_named(ids.front(), runner));
  const std::vector<Marker> markers = place_all(editor, ids, runner);
  check_equal(edited(original, editor), version_of(drawn, true));
  BOOST_TEST(*editor.normalised_code(test_named(ids.front(), runner), markers.front()) ==
             normalised_code);
  std::vector<std::size_t> order(markers.size());
  std::iota(order.begin(), order.end(), 0);
  do {
    Files files = version_of(drawn, true);
    std::vector<Marker> held = markers;
    for (const std::size_t at : order) {
      CountingTree marked{files};
      MarkerEditor remover{marked, {}, held};
      BOOST_TEST(remover.is_present(markers[at]));
      remover.remove({&markers[at], 1});
      held.erase(std::ranges::find(held, markers[at]));
      files = edited(files, remover);
    }
    check_equal(files, original);
  } while (std::ranges::next_permutation(order).found);
}

void check_refusal(Runner runner, const std::string& id, const Files& files, const char* reason) {
  CountingTree tree{files};
  MarkerEditor editor{tree, {}};
  const std::string refusal = editor.place(std::vector{test_named(id, runner)}).front().refusal;
  BOOST_TEST(contains(refusal, reason), id << ": '" << refusal << "' lacks '" << reason << "'");
  BOOST_TEST(editor.edits().empty());
}

/// People change the marked file to `changed`; removal should then leave `expected`.
void check_removal(Runner runner, const std::string& id, Files files, const std::string& path,
                   const std::string& changed, const std::string& expected, Removal removal) {
  CountingTree tree{files};
  MarkerEditor editor{tree, {}};
  const std::vector<Marker> markers = place_all(editor, {id}, runner);
  files[path] = changed;
  CountingTree later{files};
  MarkerEditor remover{later, {}, markers};
  BOOST_TEST((remover.remove(markers).front() == removal), id);
  BOOST_TEST(edited(files, remover).at(path) == expected);
}

void check_lookup(Runner runner, const std::string& id, const Files& files, Whereabouts expected) {
  CountingTree tree{files};
  const source::Lookup lookup = source::Locator{tree}.find(test_named(id, runner));
  BOOST_TEST((lookup.whereabouts == expected),
             id << " in " << files.rbegin()->second << ": " << lookup.reason);
}

const std::string kMark = "«@pytest.mark.flaky(reruns=2)\n»";
const std::string kDef = "def test_a(): pass\n";
const std::string kJupiter = "package p;\nimport org.junit.jupiter.api.Test;\n";
const std::string kPioneer = "<artifactId>junit-pioneer</artifactId>";
const std::string kCrate = "[package]\nname = 'app'\n";

}  // namespace

BOOST_AUTO_TEST_SUITE(source_markers)

BOOST_AUTO_TEST_CASE(pytest_is_imported_in_the_right_place) {
  for (const std::string head :
       {"«import pytest\n\n\n»", "#!/bin/python\n# coding: utf-8\n«import pytest\n\n\n»",
        "# Licence\n\n«import pytest\n\n\n»# About the test.\n",
        "'''Doc.'''\n«\nimport pytest\n»\n",
        "from __future__ import annotations\n«\nimport pytest\n»",
        "('Doc.')\nfrom __future__ import annotations\n«\nimport pytest\n»",
        "import os\n\nimport numpy\n«import pytest\n»import requests\n",
        "import os\n\n«import pytest\n\n»from . import app\n", "import os, pytest\n",
        "from x import (\n  a,\n)\nimport sys\n«\nimport pytest\n»sys.path.append('.')\n",
        "«import pytest\n\n\n»def helper():\n  import pytest\n  pytest.skip()\n",
        "«import pytest\n\n»if TYPE_CHECKING:\n  import pytest\ndef f(x: pytest.Item): pass\n"}) {
    check_marking(Runner::pytest, {"test_x::test_a"},
                  {{"test_x.py", join({head, kMark, kDef}, "")}});
  }
  check_marking(Runner::pytest, {"test_x::test_a"},
                {{"test_x.py", "from pytest import mark as m\n«@m.flaky(reruns=2)\n»" + kDef}});
  check_marking(Runner::pytest, {"test_x::test_a"},
                {{"test_x.py", "«import pytest\n\n\n»" + kMark + kDef + "import pytest\n"}});
}

BOOST_AUTO_TEST_CASE(markers_come_off_in_any_order) {
  check_marking(
      Runner::pytest, {"t.test_x::test_a[1]", "t.test_x::test_a[2]", "t/test_x.py::test_b"},
      {{"t/test_x.py", "«import pytest\n\n\n»" + kMark + kDef + kMark + "def test_b(): 1"}});
  check_marking(
      Runner::junit, {"p.ATest::a()", "p.ATest::b"},
      {{"build.gradle", "testImplementation libs.junit.pioneer"},
       {"p/ATest.java",
        kJupiter + "«import org.junitpioneer.jupiter.RetryingTest;\n»class ATest {\n" +
            "‹@Test›«@RetryingTest(maxAttempts = 3, name = \"{displayName}\")» void a() {}\n"
            "‹@Test()›«@RetryingTest(maxAttempts = 3, name = \"{displayName}\")» void b() {}}"}});
  const std::string table = "[[profile.default.overrides]]\nfilter = 'binary_id(=app) & test(";
  const std::string a = table + "=a)'\nretries = 2";
  const std::string b = table + "/^b(::|$)/)'\nretries = 2";
  const std::string both = a + "\n\n" + b;
  const std::vector<std::string> configurations{
      "«" + both + "\n»", "x = 1«\n\n" + both + "»",
      replace_all("x = 1\n«\n" + both + "\n»", "\n", "\r\n")};
  for (const std::string& configuration : configurations) {
    check_marking(Runner::nextest, {"app::a", "app::b::case_1"},
                  {{".config/nextest.toml", configuration},
                   {"Cargo.toml", kCrate},
                   {"src/lib.rs", "#[tokio::test] async fn a() {} #[rstest] fn b() {}"}});
  }
  const std::string opening =
      "«test.describe(() => {\n\ttest.describe.configure({ retries: 2 })\n\t»";
  check_marking(Runner::playwright, {"a.spec.ts::b [chromium]", "a.spec.ts::[webkit] a"},
                {{"e2e/a.spec.ts",
                  "import { test } from '@playwright/test'\n" + opening +
                      "// @ts-expect-error\n«\t»test('a', () => {\n«\t»\tgo()\n\n«\t»})\n«})\n»" +
                      opening + "test('b', () => {\n«\t»\tgo()\n«\t»})«\n})»"}});
}

BOOST_AUTO_TEST_CASE(a_marker_is_no_edit_and_hides_none) {
  const auto is_edit = [](const std::string& before, const std::string& after) {
    const source::ChangedLines changed = source::changed_lines(
        "@@ -1,3 +1,3 @@\n-test('a', () => {\n+test('a', { retry: 2, timeout: 5 * 1000 }, () => {\n"
        "   go()\n-" +
        before + "}, 5 * 1000)\n+" + after + "})\n");
    return !source::edits_of_tests(changed).empty();
  };
  BOOST_TEST(!is_edit("check(12)", "check(12)"));
  BOOST_TEST(is_edit("check(12)", "check(21)"));
  BOOST_TEST(is_edit("open(); read()", "read(); open()"));
}

BOOST_AUTO_TEST_CASE(removal_survives_other_peoples_edits) {
  const auto python = [](const std::string& changed, const std::string& expected, Removal removal) {
    check_removal(Runner::pytest, "test_x::test_a", {{"test_x.py", kDef}}, "test_x.py", changed,
                  expected, removal);
  };
  python("import pytest\n@other\n@pytest.mark.flaky(\n  reruns = 2,\n)  # why\n" + kDef,
         "@other\n# why\n" + kDef, Removal::removed);
  python("import pytest\n@pytest.mark.flaky(reruns=2)\ndef test_a(): pytest.skip()\n",
         "import pytest\ndef test_a(): pytest.skip()\n", Removal::removed);
  const std::string theirs = "import pytest\n@pytest.mark.flaky(reruns=5)\n" + kDef;
  python(theirs, theirs, Removal::absent);
  python("import pytest\ndef test_b(): pass\n", "def test_b(): pass\n", Removal::absent);
  check_removal(Runner::vitest, "a.test.js::a", {{"a.test.js", "it('a', f, 50)"}}, "a.test.js",
                "it(\n  \"a\",\n  { retry: 2, timeout: 50 },\n  f,\n);",
                "it(\n  \"a\",\n  f, 50,\n);", Removal::removed);
  check_removal(Runner::vitest, "a.test.js::a", {{"a.test.js", "it('a', f)"}}, "a.test.js",
                "it('a', { retry: 2, skip: true }, f)", "it('a', { skip: true }, f)",
                Removal::removed);
  const std::string joined =
      "test.describe(() => {\n test.describe.configure({ retries: 2 });\n test('b', f);\n"
      " test('a', f);\n});\n";
  check_removal(Runner::playwright, "a.spec.js::a", {{"a.spec.js", "test('a', f);\n"}}, "a.spec.js",
                joined, joined, Removal::absent);
  check_removal(
      Runner::junit, "p.ATest::a",
      {{"pom.xml", kPioneer}, {"p/ATest.java", kJupiter + "class ATest { @Test void a() {} }"}},
      "p/ATest.java",
      "import org.junitpioneer.jupiter.RetryingTest;\nclass ATest { @RetryingTest(3) void a() {} }",
      "class ATest { @org.junit.jupiter.api.Test void a() {} }", Removal::removed);
}

BOOST_AUTO_TEST_CASE(pytest_refusals) {
  const std::string method = "class TestA:\n  def test_a(self): pass\n";
  const auto refused = [](const std::string& id, const Files& files, const char* reason) {
    check_refusal(Runner::pytest, "test_x" + id, files, reason);
  };
  for (const std::string head :
       {"@flaky\n", "@pytest.mark.flaky(reruns=9)\n", "pytestmark = [pytest.mark.flaky]\n",
        "again = pytest.mark.flaky(reruns=1)\n@again\n"}) {
    refused("::test_a", {{"test_x.py", head + kDef}}, "already has a flaky mark");
    refused(".TestA::test_a", {{"test_x.py", head + method}}, "already has a flaky mark");
  }
  refused(".TestA::test_a",
          {{"test_x.py", method}, {"test_y.py", "import test_x\nclass TestB(test_x.TestA): pass"}},
          "TestB inherits it");
  refused(".TestA::test_a", {{"test_x.py", method}, {"test_y.py", "from test_x import *"}},
          "imports it");
  refused("::test_a", {{"a/test_x.py", kDef}, {"b/test_x.py", kDef}}, "ambiguous");
  refused("::test_a", {{"test_x.py", "if a:\n  " + kDef + "else:\n  " + kDef}}, "ambiguous");
  refused("::test_a", {{"test_x.py", kDef + std::string(source::kMaxSourceBytes, '#')}},
          "too large");
  for (const auto& [path, text, reason] :
       {std::tuple{"pyproject.toml", "[tool.pytest]\r\nstrict = true\r\n", "strict markers"},
        {"setup.cfg", "[tool:pytest]\nfilterwarnings =\n  error\n", "warnings as errors"},
        {".github/workflows/ci.yml", "run: pytest --strict-markers", "strict markers"},
        {"tox.ini", "[testenv]\ncommands = pytest -m 'not flaky'", "deselects"},
        {"requirements.txt", "flaky==3.8", "flaky package"},
        {"environment.yml", "dependencies:\n  - flaky\n", "flaky package"},
        {"pytest.ini", "[pytest]\naddopts = --reruns 1 --fail-on-flaky", "--fail-on-flaky"},
        {"Makefile", "test:\n\tpytest --force-reruns 1", "--force-reruns"},
        {"pytest.ini", "[pytest]\naddopts = --reruns 5", "already retries"}}) {
    refused("::test_a", {{"test_x.py", kDef}, {path, text}}, reason);
  }
  for (const char* harmless :
       {"[tool.mypy]\nstrict = true", "[tool.pytest]\n# addopts = '--strict-markers'",
        "[tool.pytest]\nstrict = true\nmarkers = ['flaky: retried']",
        "[tool.pytest]\nfilterwarnings = ['error::DeprecationWarning']"}) {
    check_marking(
        Runner::pytest, {"test_x::test_a"},
        {{"test_x.py", join({"import pytest\n", kMark, kDef}, "")}, {"pyproject.toml", harmless}});
  }
  check_refusal(Runner::unknown, "test_x.A::test_a",
                {{"test_x.py", "class A(TestCase):\n  def test_a(self): pass"}}, "use pytest");
}

BOOST_AUTO_TEST_CASE(other_refusals) {
  const auto script = [](Runner runner, const std::string& code, const char* reason,
                         const std::string& packages = "") {
    check_refusal(
        runner, "a.test.js::a",
        {{"a.test.js", code}, {"package.json", "{\"devDependencies\":{" + packages + "}}"}},
        reason);
  };
  script(Runner::vitest, "it('a', f)", "1.3 or later", R"("vitest": "^0.34.0")");
  script(Runner::vitest, "it('a', options, f)", "computed");
  script(Runner::vitest, "it('a', { retry: 1 }, f)", "already");
  script(Runner::vitest, "import { it } from 'wrapper'\nit('a', f)", "may not take options");
  script(Runner::jest, "it('a', f)", "27 or later", R"("jest": "26")");
  script(Runner::jest, "jest.retryTimes(1)\nit('a', f)", "already");
  script(Runner::jest, "it('a', f); it('b', f)", "shares its line");
  script(Runner::jest, "it.each(await rows())('a', f)", "await");
  script(Runner::jest, "import test from 'node:test'\ntest('a', f)", "runner");
  script(Runner::mocha, "it('a', () => cy.visit('/'))", "runner");
  script(Runner::unknown, "import { it } from './x'\nit('a', f)", "runner", R"("jest": "29")");
  script(Runner::mocha, "const one = it('a', f)", "is used");
  script(Runner::mocha, "it('a', function () { this.retries(1) })", "already");
  script(Runner::mocha, "[1, 2].forEach(() => { it('a', f) })", "generated");
  script(Runner::playwright, "test.describe.configure({ mode: 'serial' })\ntest('a', f)", "serial");
  const std::string body = "class ATest { @Test void a() {} }";
  for (const std::string& pom : {"<!--" + kPioneer + "-->",
                                 "<dependencyManagement>" + kPioneer + "</dependencyManagement>"}) {
    check_refusal(Runner::junit, "p.ATest::a",
                  {{"pom.xml", pom}, {"p/ATest.java", kJupiter + body}}, "needs JUnit Pioneer");
  }
  check_refusal(Runner::junit, "p.ATest::a", {{"p/ATest.java", "import org.junit.Test;" + body}},
                "JUnit 4");
  check_refusal(Runner::junit, "p.ATest::a",
                {{"pom.xml", kPioneer},
                 {"p/ATest.java", kJupiter + body},
                 {"p/BTest.java", "class BTest extends ATest {}"}},
                "BTest inherits it");
  check_refusal(Runner::rspec, "spec.a_spec::A a",
                {{"spec/a_spec.rb", "describe A do\n it('a') {}\nend"}}, "rspec-retry gem");
  check_refusal(Runner::go, "x.org/m/p::TestA/case",
                {{"go.mod", "module x.org/m"}, {"p/a_test.go", "package p\nfunc TestA() {}\n"}},
                "Go has no marker");
  check_refusal(Runner::nextest, "app::a",
                {{".config/nextest.toml", "[profile.default]\noverrides = []\n"},
                 {"Cargo.toml", kCrate},
                 {"src/lib.rs", "#[test] fn a() {}"}},
                "syntax error");
}

BOOST_AUTO_TEST_CASE(no_marker_where_a_retry_cannot_turn_a_flake_green) {
  const std::string spec = "import { test } from '@playwright/test'\n";
  for (const auto& [path, text] :
       {std::pair{"playwright.config.ts", "export default { failOnFlakyTests: !!process.env.CI }"},
        {"package.json", R"({"scripts": {"e2e": "playwright test --fail-on-flaky-tests"}})"},
        {".github/workflows/e2e.yml", "- run: npx playwright test --fail-on-flaky-tests"}}) {
    check_refusal(Runner::playwright, "a.spec.ts::a",
                  {{"a.spec.ts", spec + "test('a', f)\n"}, {path, text}}, "would fail");
  }
  check_marking(
      Runner::playwright, {"a.spec.ts::a"},
      {{"a.spec.ts", spec + "«test.describe(() => {\n  test.describe.configure({ retries: 2 })\n"
                            "  »test('a', f)\n«})\n»"},
       {"playwright.config.ts", "// failOnFlakyTests: true\nx = { failOnFlakyTests: false }"},
       {".github/workflows/e2e.yml", "- run: npx playwright test # --fail-on-flaky-tests"}});

  const char* const workflow = ".github/workflows/ci.yml";
  for (const auto& [path, text, reason] :
       {std::tuple{workflow, "run: cargo nextest run \\\n  --retries 1", "already tells"},
        {workflow, "env:\n  NEXTEST_RETRIES: '0'", "sets nextest's retries"},
        {"Makefile", "\tcargo nextest run --flaky-result=fail", "fail flaky tests"},
        {".config/nextest.toml",
         "[[profile.ci.overrides]]\nfilter = 'all()'\nflaky-result = 'fail'\n", "come before"}}) {
    check_refusal(Runner::nextest, "app::a",
                  {{"Cargo.toml", kCrate}, {"src/lib.rs", "#[test] fn a() {}"}, {path, text}},
                  reason);
  }
  check_marking(Runner::nextest, {"app::a"},
                {{"Cargo.toml", kCrate},
                 {"src/lib.rs", "#[test] fn a() {}"},
                 {workflow, "run: cargo nextest run\nrun: pip install --retries 5 x"},
                 {".config/nextest.toml",
                  "[profile.ci]\nflaky-result = 'fail'\n«\n[[profile.default.overrides]]\n"
                  "filter = 'binary_id(=app) & test(=a)'\nretries = 2\nflaky-result = 'pass'\n»"}});
}

BOOST_AUTO_TEST_CASE(a_test_is_gone_only_if_nothing_could_make_it) {
  using enum Whereabouts;
  for (const auto& [id, code, expected] :
       {std::tuple{"t.test_x::test_b", "def test_a(): pass", gone},
        {"t.test_y::test_a", "", gone},
        {"elsewhere.test_y::test_a", "", not_found},
        {"t.test_x::test_b", "from base import *", not_found},
        {"t.test_x::test_b", "test_b = make()", not_found},
        {"t.test_x::test_b", "def test_a(:", not_found},
        {"t.test_x.A::test_b", "class A(unittest.TestCase): pass", gone},
        {"t.test_x.A::test_b", "class A(Imported): pass", inherited},
        {"t.test_x::test_a_0", "@parameterized.expand([])\ndef test_a(): pass", generated}}) {
    check_lookup(Runner::pytest, id, {{"t/test_x.py", code}}, expected);
  }
  for (const auto& [code, expected] :
       {std::pair{"describe('g', () => { beforeEach(f); it('a', f) })", gone},
        {"describe('g', () => { behavesLikeAList() })", not_found},
        {"describe('h', () => { behavesLikeAList() })", gone},
        {"describe('g', () => { it(name, f) })", generated},
        {"function shared() { it('b', f) }", generated},
        {"describe(Thing.name, () => { it('b', f) })", found}}) {
    check_lookup(Runner::vitest, "a.test.ts::g > b", {{"a.test.ts", code}}, expected);
  }
  check_lookup(Runner::vitest, "b.test.ts::a", {{"a.test.ts", ""}}, gone);
  check_lookup(Runner::jest, "g b::g b", {{"a.test.js", "it('a', f)"}}, gone);
  check_lookup(Runner::unknown, "Suite::Name", {{"a.test.js", "it('a', f)"}}, not_found);
  check_lookup(Runner::junit, "p.ATest::b", {{"p/ATest.java", "class ATest {}"}}, gone);
  check_lookup(Runner::junit, "p.ATest::b", {{"p/ATest.java", "class ATest extends B {}"}},
               inherited);
  check_lookup(Runner::junit, "p.BTest::b", {{"p/ATest.java", "class ATest {}"}}, gone);
  check_lookup(Runner::junit, "p.BTest::b", {{"p/ATest.java", ""}, {"p/Tests.kt", ""}}, not_found);
  check_lookup(Runner::go, "m::TestB", {{"go.mod", "module m"}, {"a_test.go", "package m"}}, gone);
  check_lookup(Runner::nextest, "app::b", {{"Cargo.toml", kCrate}, {"src/lib.rs", ""}}, gone);
  check_lookup(Runner::nextest, "app::api|b",
               {{"Cargo.toml", kCrate}, {"tests/api.rs", "cases!();"}}, not_found);
  check_lookup(Runner::nextest, "app::api|b", {{"Cargo.toml", kCrate}, {"src/lib.rs", ""}}, gone);
  check_lookup(Runner::nextest, "app::a::case_0",
               {{"Cargo.toml", kCrate}, {"src/lib.rs", "#[cases] fn a() {}"}}, not_found);
  check_lookup(Runner::vitest, "/app/test/a.js::a", {{"web/test/a.js", "it('a', f)"}}, found);
  check_lookup(Runner::rspec, "spec.a_spec::A b",
               {{"spec/a_spec.rb", "describe(A) { it('a') {} }"}}, gone);
  check_lookup(Runner::rspec, "spec.a_spec::A b",
               {{"spec/a_spec.rb", "describe(A) { include_examples 'x' }"}}, not_found);
}

BOOST_AUTO_TEST_CASE(a_remote_tree_is_read_sparingly) {
  Files files{{"tests/test_x.py", kDef}, {"pyproject.toml", ""}};
  for (int number = 0; number < 400; ++number) {
    files[fmt::format("tests/test_{}.py", number)] = kDef;
    files[fmt::format("web/part{}.test.js", number)] = "it('other', f)\n";
  }
  files["web/shopping-cart.test.js"] = "describe('ShoppingCart', () => {\n  it('pays', f)\n})";
  CountingTree tree{files};
  MarkerEditor editor{tree, {}};
  place_all(editor, {"tests.test_x::test_a"}, Runner::pytest);
  BOOST_TEST(tree.reads.size() == 2);
  place_all(editor, {"ShoppingCart pays::ShoppingCart pays"}, Runner::jest);
  BOOST_TEST(tree.reads.size() == 3);
  BOOST_TEST((editor.find(test_named("x::x", Runner::jest)).whereabouts == Whereabouts::not_found));
  BOOST_TEST(tree.reads.size() <= 303);
}

BOOST_AUTO_TEST_CASE(deep_nesting_does_not_overflow_the_stack) {
  std::string code;
  for (int depth = 0; depth < 5000; ++depth) code += "describe('g', () => {";
  for (int depth = 0; depth < 5000; ++depth) code += "})";
  CountingTree tree{{{"a.test.js", code + "\nit('a', f)"}}};
  BOOST_TEST(source::Locator{tree}.tests_in("a.test.js").size() == 1);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace flaky::source_test
