#include <algorithm>
#include <string>
#include <vector>

#include "reports/formats/formats.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace flaky::reports {
namespace {

/// `suite` is one string, or a list from the outermost suite inwards.
std::string_view ctrf_class(const json::value& test, Report& report) {
  std::vector<std::string> suites;
  for (const json::value& suite : json_array(test, "suite")) suites.push_back(json_text(suite, ""));
  return suites.empty() ? json_view(test, "suite") : report.keep(join(suites, " > "));
}

/// Throws on an unknown status instead of guessing, since it could mean a failure.
Outcome ctrf_outcome(const json::value& test) {
  const std::string status = lowercase(trim(json_view(test, "status")));
  if (status == "passed") return Outcome::passed;
  if (status == "failed") return Outcome::failed;
  if (status == "skipped" || status == "pending" || status == "other") return Outcome::skipped;
  throw Error{"A test's status is \"" + clean_line(truncate(status, 40)) +
              "\", which CTRF does not define."};
}

Case ctrf_case(const json::value& test, Report& report) {
  Case result{.classname = ctrf_class(test, report),
              .name = json_view(test, "name"),
              .file = json_view(test, "filePath"),
              .row = json_view(test, "browser"),
              .line = line_number(json_integer(test, "line")),
              .seconds = json_seconds(test, "duration"),
              .outcome = ctrf_outcome(test)};
  if (result.outcome == Outcome::skipped) return result;

  std::vector<const json::value*> failed;
  for (const json::value& attempt : json_array(test, "retryAttempts")) {
    if (lowercase(json_view(attempt, "status")) == "failed") failed.push_back(&attempt);
  }
  const std::int64_t failed_attempts = std::ssize(failed);
  if (result.outcome == Outcome::failed || failed.empty()) failed.push_back(&test);
  const std::int64_t least = json_flag(test, "flaky") ? 1 : 0;
  result.retries =
      retry_count(std::max(json_integer(test, "retries").value_or(failed_attempts), least));
  // Some runners retry a whole group, and set `flaky: false` on the tests that never failed.
  if (result.outcome == Outcome::passed && json_at(test, "flaky") == false) result.retries = 0;
  if (result.outcome == Outcome::passed && result.retries == 0) return result;
  for (auto attempt = failed.rbegin(); attempt != failed.rend(); ++attempt) {
    report.attach(result, {.message = json_view(**attempt, "message"),
                           .trace = json_view(**attempt, "trace")});
  }
  return result;
}

}  // namespace

void read_ctrf(const json::value& document, Report& report) {
  report.format = Format::ctrf;
  report.offer_time(json_time(document, "results/summary/start"));
  report.offer_time(json_view(document, "timestamp"));
  report.add_suite({.runner = runner_named(lowercase(json_view(document, "results/tool/name")))});
  for (const json::value& test : json_array(document, "results/tests")) {
    report.cases.push_back(ctrf_case(test, report));
  }
  if (json_integer(document, "results/summary/failed") > 0 && !report.has_failed_case()) {
    report.fail_outside_tests("its summary counts a failure that no test shows.");
  }
}

}  // namespace flaky::reports
