#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "reports/formats/formats.hpp"
#include "support/paths.hpp"
#include "support/text.hpp"

namespace flaky::reports {
namespace {

/// Makes a path relative to the project, as JUnit reports have it. The project is a GitHub runner's
/// workspace or else the nearest folder on this machine with a package.json.
std::string project_path(std::string_view absolute) {
  static const RE2 workspace{
      R"(^(?:(?:.*?/_work|/__w|/(?:home|Users)/runner/work|[A-Za-z]:/a)/[^/]+/[^/]+|/github/workspace)/)"};
  std::string path = replace_all(inherited(absolute), "\\", "/");
  if (RE2::Replace(&path, workspace, "")) return path;
  for (auto slash = path.rfind('/'); is_absolute(path) && slash > 0 && slash != std::string::npos;
       slash = path.rfind('/', slash - 1)) {
    if (is_there(path.substr(0, slash) + "/package.json")) return path.substr(slash + 1);
  }
  return path;
}

/// Names the case as jest-junit or Vitest's JUnit reporter would.
void name_jest_case(const json::value& test, Runner runner, Case& result, Report& report) {
  std::vector<std::string> titles;
  for (const json::value& title : json_array(test, "ancestorTitles")) {
    if (runner == Runner::jest || !json_view(title, "").empty()) {
      titles.push_back(json_text(title, ""));
    }
  }
  if (runner == Runner::jest) {
    result.name = report.keep(join(titles, " ").append(" ").append(json_view(test, "title")));
    result.classname = result.name;
  } else {
    titles.push_back(json_text(test, "title"));
    result.name = report.keep(join(titles, " > "));
    result.classname = result.file;
  }
}

void read_jest_outcome(const json::value& test, Runner runner, Case& result, Report& report) {
  const std::string_view status = json_view(test, "status");
  if (status != "passed" && status != "failed") {
    result.outcome = Outcome::skipped;
    return;
  }
  const json::array& errors = json_array(test, "failureMessages");
  const json::array& earlier = runner == Runner::jest ? json_array(test, "retryReasons") : errors;
  result.retries = retry_count(retry_count(json_integer(test, "invocations").value_or(1)) - 1);
  const auto attach = [&](const json::value& error) {
    report.attach(result, {.trace = json_view(error, "")});
  };
  if (status == "failed") {
    result.outcome = Outcome::failed;
    std::ranges::for_each(errors, attach);
    if (runner != Runner::jest) return;
  } else if (runner == Runner::vitest) {
    // Vitest gives no count, but a test that passed keeps the errors of its earlier attempts.
    result.retries = retry_count(std::ssize(earlier));
  }
  std::for_each(earlier.rbegin(), earlier.rend(), attach);
}

/// The `describe` blocks in which every test was retried and none has a retry reason.
/// `entireDescribe` re-runs passing tests too, so it is unknown which of them failed.
std::set<std::string> blocks_retried_whole(const json::array& tests) {
  std::map<std::string, std::pair<std::size_t, std::size_t>> counts;
  for (const json::value& test : tests) {
    const json::array& block = json_array(test, "ancestorTitles");
    const std::string_view status = json_view(test, "status");
    if (block.empty() || (status != "passed" && status != "failed")) continue;
    auto& [ran, retried] = counts[json::serialize(block)];
    ++ran;
    retried +=
        json_integer(test, "invocations") > 1 && json_array(test, "retryReasons").empty() ? 1 : 0;
  }
  std::set<std::string> blocks;
  for (const auto& [block, count] : counts) {
    if (count.first > 1 && count.first == count.second) blocks.insert(block);
  }
  return blocks;
}

void read_jest_file(const json::value& file, Runner runner, Report& report) {
  const std::string_view path = report.keep(project_path(json_view(file, "name")));
  const std::uint32_t suite = report.add_suite({path, runner, Repeats::different_tests_in_order});
  const json::array& tests = json_array(file, "assertionResults");
  const std::set<std::string> retried_whole = blocks_retried_whole(tests);
  bool explained = false;
  for (const json::value& test : tests) {
    // jest-junit adds an entry of its own to the results of a file that could not be loaded.
    if (json_view(test, "status") == "error") continue;
    Case result{.file = path,
                .line = line_number(json_integer(test, "location/line")),
                .seconds = json_seconds(test, "duration"),
                .suite = suite};
    name_jest_case(test, runner, result, report);
    read_jest_outcome(test, runner, result, report);
    if (result.outcome == Outcome::passed && result.retries > 0 &&
        retried_whole.contains(json::serialize(json_array(test, "ancestorTitles")))) {
      result.retries = 0;
    }
    explained = explained || result.outcome == Outcome::failed;
    report.cases.push_back(result);
  }
  // Jest's message repeats its tests' failures; Vitest's is the file's own error.
  const std::string_view message = json_view(file, "message");
  const bool own_error =
      runner == Runner::jest ? contains(message, kJestLoadError) : !message.empty();
  if (json_view(file, "status") != "failed" || (explained && !own_error)) return;
  report.cases.push_back({.classname = runner == Runner::jest ? kJestLoadError : path,
                          .name = path,
                          .file = path,
                          .suite = suite,
                          .failure = report.add_failure({.trace = message}),
                          .outcome = Outcome::failed});
}

bool written_by_jest(const json::value& document) {
  return !json_at(document, "wasInterrupted").is_null() ||
         !json_at(document, "numRuntimeErrorTestSuites").is_null();
}

}  // namespace

void read_jest(const json::value& document, Report& report) {
  report.format = Format::jest;
  report.offer_time(json_time(document, "startTime"));
  const Runner runner = written_by_jest(document) ? Runner::jest : Runner::vitest;
  for (const json::value& file : json_array(document, "testResults")) {
    read_jest_file(file, runner, report);
  }
  if (json_flag(document, "wasInterrupted")) report.fail_outside_tests("the run was interrupted.");
  if (json_at(document, "success") == false && !report.has_failed_case()) {
    report.fail_outside_tests("the run failed, though no test did.");
  }
}

}  // namespace flaky::reports
