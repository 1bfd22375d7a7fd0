#include "reports/formats/junit_dialect.hpp"

#include <algorithm>
#include <array>
#include <initializer_list>

#include "reports/formats/names.hpp"
#include "reports/run_folder.hpp"
#include "support/text.hpp"

namespace flaky::reports {
namespace {

/// Few runners sign their reports, but each writes a suite's attributes in an order of its own.
bool attributes_begin(xml::Node node, std::initializer_list<std::string_view> names) {
  auto next = node.first_attribute();
  return std::ranges::all_of(names, [&](std::string_view name) {
    const bool same = name == next.name();
    next = next.next_attribute();
    return same;
  });
}

/// The marks that runners leave, on a suite and its first test case.
struct DialectMarks {
  xml::Node root;
  xml::Node suite;
  std::string_view root_name = xml::attribute(root, "name");
  std::string_view suite_name = xml::attribute(suite, "name");
  xml::Node first = suite.child("testcase");
  std::string_view classname = xml::attribute(first, "classname");
  std::string_view name = xml::attribute(first, "name");
  std::string_view file = xml::attribute(first, "file");

  [[nodiscard]] bool has_property(const char* key) const {
    return !suite.child("properties").find_child_by_attribute("name", key).empty();
  }
  [[nodiscard]] bool pytest() const {
    return suite_name == "pytest" || root_name == "pytest tests" ||
           attributes_begin(suite, {"name", "errors", "failures", "skipped", "tests", "time"});
  }
  [[nodiscard]] bool jest() const {
    return root_name == "jest tests" ||
           attributes_begin(suite, {"name", "errors", "failures", "skipped", "timestamp", "time"});
  }
  [[nodiscard]] bool playwright() const {
    return !root.attribute("id").empty() && root != suite && is_script_file(suite_name) &&
           !suite.attribute("hostname").empty();
  }
  [[nodiscard]] bool vitest() const {
    return root_name == "vitest tests" || (is_script_file(suite_name) && classname == suite_name);
  }
  [[nodiscard]] bool go() const {
    // Go's test names are identifiers, and its packages are paths with a lower-case start.
    return has_property("go.version") ||
           (name.starts_with("Test") && !contains(name, " ") && classname == suite_name &&
            contains(classname, "/") && classname.front() >= 'a');
  }
  [[nodiscard]] bool testng() const {
    return attributes_begin(suite, {"hostname"}) || attributes_begin(suite, {"skipped"}) ||
           xml::attribute(suite, "timestamp").ends_with(" GMT") ||
           xml::attribute(suite, "timestamp").ends_with(" UTC");
  }
  [[nodiscard]] bool gradle() const {
    return attributes_begin(suite, {"name", "tests", "skipped", "failures", "errors", "timestamp"});
  }
  [[nodiscard]] bool jvm() const {
    return contains(xml::attribute(suite, "xsi:noNamespaceSchemaLocation"), "surefire") ||
           suite_name.starts_with("JUnit ") || has_property("java.version");
  }
};

}  // namespace

bool is_script_file(std::string_view path) {
  constexpr std::array endings{".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"};
  return std::ranges::any_of(endings, [&](const char* ending) { return path.ends_with(ending); });
}

Suite junit_dialect(xml::Node root, xml::Node suite) {
  using enum Repeats;
  const DialectMarks marks{root, suite};
  const std::string_view name = marks.suite_name;
  if (marks.root_name == kOwnJunitName) return {name, runner_named(name)};
  if (marks.root_name == "nextest-run") {
    return {name.substr(0, name.find("@stress-")), Runner::nextest, repeated_suites};
  }
  if (marks.root_name == "Mocha Tests") return {name, Runner::mocha, different_tests_in_order};
  if (marks.jest()) {
    const bool unloaded = marks.classname == kJestLoadError;
    return {name, Runner::jest, unloaded ? one_error : different_tests_in_order};
  }
  if (marks.pytest()) return {name, Runner::pytest, pytest_attempts};
  if (marks.playwright()) return {name, Runner::playwright, different_tests_in_order};
  if (marks.vitest()) return {name, Runner::vitest, different_tests_in_order};
  if (name == "rspec" || marks.file.ends_with("_spec.rb")) return {name, Runner::rspec};
  if (marks.go()) return {name, Runner::go, executions};
  if (marks.gradle()) return {name, Runner::junit, retries_after_failures};
  if (marks.jvm()) return {name, Runner::junit};
  if (marks.testng() && contains(name, ".") && marks.classname == name) {
    return {name, Runner::testng};
  }
  // In Python and PHPUnit a name is one function with one row of data.
  if (marks.file.ends_with(".py")) return {name, Runner::unknown, retries_after_failures};
  if (marks.file.ends_with(".php") && !marks.classname.empty()) {
    return {name, Runner::unknown, repeated_suites};
  }
  return {name};
}

}  // namespace flaky::reports
