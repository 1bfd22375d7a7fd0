#pragma once

#include <string_view>

#include "reports/formats/xml.hpp"
#include "reports/report.hpp"
#include "support/json.hpp"
#include "support/limits.hpp"

namespace flaky::reports {

/// Accepts text that is not valid Unicode. Throws an `Error` for invalid JSON.
json::value parse_report_json(std::string_view text, const Limits& limits,
                              std::size_t first_line = 1);

/// Both read a number of milliseconds.
float json_seconds(const json::value& value, std::string_view path);
std::optional<Timestamp> json_time(const json::value& value, std::string_view path);

// The report points into `document`.
void read_ctrf(const json::value& document, Report& report);
/// Vitest writes the same format.
void read_jest(const json::value& document, Report& report);
void read_playwright(const json::value& document, Report& report);

/// The output of `go test -json`: an event on each line.
void read_go_events(std::string_view text, const Limits& limits, Report& report);

// Each takes the whole document, since reports that were joined with `cat` have several roots.

void read_junit(xml::Node document, Report& report);
void read_trx(xml::Node document, Report& report);
void read_nunit(xml::Node document, Report& report);
void read_xunit(xml::Node document, Report& report);
void read_testng(xml::Node document, Report& report);

// Naming rules that several formats share, so that a test has the same id in all of them.

/// The class that jest-junit gives to a file that could not be loaded.
inline constexpr std::string_view kJestLoadError = "Test suite failed to run";

/// Limits the length of text that every test in a suite inherits, to bound the cost per test.
inline std::string_view inherited(std::string_view text) { return text.substr(0, 1024); }

/// Adds the project to a Playwright test's name. A test runs once per project, and a shard may hold
/// any of those runs.
inline std::string_view name_in_project(std::string_view name, std::string_view project,
                                        Report& report) {
  const bool has_it = name.starts_with('[') && name.substr(1).starts_with(project);
  return project.empty() || has_it ? name : report.keep(qualified(name, inherited(project)));
}

/// Removes the class prefix that .NET runners put on a test's name.
inline std::string_view name_within(std::string_view classname, std::string_view name) {
  const bool has_class = !classname.empty() && name.starts_with(classname) &&
                         name.substr(classname.size()).starts_with('.');
  return has_class ? name.substr(classname.size() + 1) : name;
}

/// Detects which runner wrote a `<testsuite>`, and therefore what repeated names in it mean. `root`
/// is its outermost enclosing element.
Suite junit_dialect(xml::Node root, xml::Node suite);

/// Reads a spec's earlier attempts, which Ginkgo records only in its log.
void read_ginkgo_attempts(xml::Node node, Case& test, Report& report);

/// Gradle's retry plugin adds a pass for a class hook that failed and then worked, except under
/// `classRetry`. This adds the missing pass. Call it only if the test step succeeded: the order of
/// cases alone is no proof.
void add_passes_of_retried_hooks(Report& report);

/// JUnit Pioneer reports a `@RetryingTest` as `name()[1]`, `name()[2]` and so on, with each retried
/// attempt as a skip. Joins them under the plain `@Test` name, so that a test keeps its history
/// when it gets the marker.
void join_pioneer_attempts(Report& report);

}  // namespace flaky::reports
