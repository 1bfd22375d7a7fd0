#include "reports/formats/formats.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <initializer_list>
#include <iterator>
#include <map>
#include <set>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "reports/layout.hpp"
#include "support/text.hpp"

namespace flaky::reports {
namespace {

/// Few runners name themselves in a report, but each has its own order of suite attributes.
bool attributes_begin(xml::Node node, std::initializer_list<std::string_view> names) {
  auto next = node.first_attribute();
  return std::ranges::all_of(names, [&](std::string_view name) {
    const bool same = name == next.name();
    next = next.next_attribute();
    return same;
  });
}

bool has_only_counts(xml::Node node) {
  return std::distance(node.attributes_begin(), node.attributes_end()) == 3 &&
         !node.attribute("name").empty() && !node.attribute("tests").empty() &&
         !node.attribute("failures").empty();
}

/// Recognises each runner from a suite and its first test case.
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
  [[nodiscard]] bool cucumber() const {
    return attributes_begin(suite, {"failures", "errors", "skipped", "tests", "time", "name"});
  }
  /// XCTest's methods, as xcbeautify and xcpretty write them. Swift Testing's names have brackets,
  /// and are not unique.
  [[nodiscard]] bool xctest() const {
    return has_only_counts(root) && has_only_counts(suite) && classname == suite_name &&
           name.starts_with("test") && !contains(name, "(");
  }
  [[nodiscard]] bool jvm() const {
    return contains(xml::attribute(suite, "xsi:noNamespaceSchemaLocation"), "surefire") ||
           suite_name.starts_with("JUnit ") || has_property("java.version");
  }
};

/// Cases by their number.
using NumberedCases = std::map<std::int64_t, Case*>;

/// Whether the cases are attempts of one test. `@RepeatedTest` and `@TestFactory` use the same
/// numbering, but their earlier cases are not marked as retried.
bool are_attempts(const NumberedCases& cases) {
  const auto was_retried = [](const auto& one) { return one.second->will_be_retried; };
  return cases.begin()->first == 1 && cases.rbegin()->first == std::ssize(cases) &&
         std::all_of(cases.begin(), std::prev(cases.end()), was_retried) &&
         !was_retried(*cases.rbegin());
}

/// The names that Gradle gives to a failure of a whole class.
bool is_class_hook(const Case& test) {
  return test.name == "initializationError" || test.name == "executionError" ||
         test.name == "classMethod";
}

/// Whether the class ran again after `hook` failed, and the hook did not fail again. `cases` are
/// all the cases of the hook's suite.
bool ran_again_after(const Case& hook, std::span<const Case> cases, const Report& report) {
  // JUnit also uses the hook's name for a method that it cannot run, as when its argument source
  // fails. The later cases are then the same attempt, not a retry.
  if (hook.failure != kNoFailure) {
    const Failure& failure = report.failures[hook.failure];
    if (failure.type.starts_with("org.junit.") ||
        contains(failure.trace, "org.junit.jupiter.params"))
      return false;
  }
  const auto position = static_cast<std::size_t>(&hook - cases.data());
  std::set<std::string_view> passed_later;
  for (const Case& later : cases.subspan(position + 1)) {
    if (later.name == hook.name) return false;
    if (later.outcome == Outcome::passed) passed_later.insert(later.name);
  }
  return !passed_later.empty() && std::ranges::all_of(cases.first(position), [&](const Case& test) {
    return is_class_hook(test) || test.outcome == Outcome::skipped ||
           passed_later.contains(test.name);
  });
}

}  // namespace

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
  if (marks.cucumber() || marks.xctest()) return {name, Runner::unknown, immediate_retries};
  // In Python and PHPUnit, a name identifies one function and data row, so a repeat is the same
  // test.
  if (marks.file.ends_with(".py")) return {name, Runner::unknown, retries_after_failures};
  if (marks.file.ends_with(".php") && !marks.classname.empty()) {
    return {name, Runner::unknown, repeated_suites};
  }
  return {name};
}

void read_ginkgo_attempts(xml::Node node, Case& test, Report& report) {
  static const RE2 retry{R"((?m)^Attempt #\d+ Failed\. +Retrying)"};
  static const RE2 error{R"((?s)Failure recorded during attempt \d+:\n(.*?)\n(In \[[^\n]*))"};
  const std::string_view log = xml::text(node.child("system-err"), report);
  std::int64_t retries = 0;
  for (re2::StringPiece rest{log}; RE2::FindAndConsume(&rest, retry);) ++retries;
  if (retries == 0) return;
  test.retries = retry_count(retries);
  re2::StringPiece rest{log};
  for (std::string message, place; RE2::FindAndConsume(&rest, error, &message, &place);) {
    // Use the form in which Ginkgo reports a final failure.
    report.attach(test, {.type = "failed",
                         .message = report.keep(message),
                         .trace = report.keep(fmt::format("[FAILED] {}\n{}", message, place))});
  }
}

void add_passes_of_retried_hooks(Report& report) {
  std::vector<Case> passes;
  for (auto first = report.cases.begin(); first != report.cases.end();) {
    const auto end = std::find_if(first, report.cases.end(),
                                  [&](const Case& test) { return test.suite != first->suite; });
    const std::span<const Case> cases{std::exchange(first, end), end};
    for (const Case& test : cases) {
      if (test.outcome == Outcome::failed && is_class_hook(test) &&
          ran_again_after(test, cases, report))
        passes.push_back({.classname = test.classname, .name = test.name, .suite = test.suite});
    }
  }
  report.cases.insert(report.cases.end(), passes.begin(), passes.end());
}

void join_pioneer_attempts(Report& report) {
  std::map<std::tuple<std::uint32_t, std::string_view, std::string_view>, NumberedCases> methods;
  for (Case& test : report.cases) {
    if (report.suites[test.suite].runner != Runner::junit || !test.name.ends_with(']')) continue;
    const auto brackets = test.name.find("()[");
    if (brackets == std::string_view::npos) continue;
    const auto number =
        parse_integer(test.name.substr(brackets + 3, test.name.size() - brackets - 4));
    if (number)
      methods[{test.suite, test.classname, test.name.substr(0, brackets + 2)}].emplace(*number,
                                                                                       &test);
  }
  for (const auto& [method, cases] : methods) {
    const auto& [suite, classname, call] = method;
    if (!are_attempts(cases)) continue;
    Case& last = *cases.rbegin()->second;
    // The console launcher keeps a plain test's brackets, and Surefire drops them.
    last.name =
        report.suites[suite].name.starts_with("JUnit ") ? call : call.substr(0, call.size() - 2);
    last.retries = retry_count(last.retries + std::ssize(cases) - 1);
    for (auto earlier = cases.begin(); earlier != std::prev(cases.end()); ++earlier)
      earlier->second->name = {};
  }
  if (!methods.empty())
    std::erase_if(report.cases,
                  [](const Case& test) { return test.will_be_retried && test.name.empty(); });
}

}  // namespace flaky::reports
