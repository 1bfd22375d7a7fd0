#include <string>

#include "reports/formats/formats.hpp"

namespace flaky::reports {
namespace {

/// `status` already accounts for `test.fail()`, and for passing tests that a serial group repeats.
void read_playwright_outcome(const json::value& test, Case& result, Report& report) {
  const std::string_view status = json_view(test, "status");
  const json::array& attempts = json_array(test, "results");
  if (!attempts.empty()) result.seconds = json_seconds(attempts.back(), "duration");
  if (!attempts.empty() && json_view(attempts.back(), "status") == "interrupted")
    report.fail_outside_tests("the run was interrupted.");
  if (status == "skipped") result.outcome = Outcome::skipped;
  if (status == "skipped" || status == "expected") return;
  if (status != "flaky") result.outcome = Outcome::failed;
  result.retries = retry_count(std::ssize(attempts) - 1);
  for (auto attempt = attempts.rbegin(); attempt != attempts.rend(); ++attempt) {
    const json::value& error = json_at(*attempt, "error");
    if (error.is_object()) {
      report.attach(result,
                    {.message = json_view(error, "message"), .trace = json_view(error, "stack")});
    }
    for (const json::value& each : json_array(*attempt, "errors"))
      report.attach(result, {.trace = json_view(each, "message")});
  }
}

/// Recursion is bounded by the parser's limit on depth.
void read_playwright_suite(const json::value& node, std::uint32_t suite, std::string_view titles,
                           Report& report) {
  for (const json::value& spec : json_array(node, "specs")) {
    const std::string_view name = report.keep(std::string{titles} + json_text(spec, "title"));
    for (const json::value& test : json_array(spec, "tests")) {
      Case result{.classname = report.suites[suite].name,
                  .name = name_in_project(name, json_view(test, "projectName"), report),
                  .file = json_view(spec, "file"),
                  .line = line_number(json_integer(spec, "line")),
                  .suite = suite};
      read_playwright_outcome(test, result, report);
      report.cases.push_back(result);
    }
  }
  for (const json::value& inner : json_array(node, "suites")) {
    std::string path{titles};
    if (const auto title = json_view(inner, "title"); !title.empty()) path.append(title) += " › ";
    read_playwright_suite(inner, suite, inherited(path), report);
  }
}

}  // namespace

void read_playwright(const json::value& document, Report& report) {
  report.format = Format::playwright;
  report.offer_time(json_view(document, "stats/startTime"));
  for (const json::value& file : json_array(document, "suites")) {
    const std::uint32_t suite =
        report.add_suite({inherited(json_view(file, "title")), Runner::playwright,
                          Repeats::different_tests_in_order});
    read_playwright_suite(file, suite, "", report);
  }
  for (const json::value& error : json_array(document, "errors")) {
    report.fail_outside_tests(json_view(error, "message"));
  }
}

}  // namespace flaky::reports
