#include "execute/round_reader.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <span>
#include <unordered_map>
#include <unordered_set>

#include "model/test.hpp"
#include "reports/failure.hpp"
#include "reports/identify.hpp"
#include "reports/inputs.hpp"
#include "support/text.hpp"

namespace flaky::execute {
namespace {

/// Keeps the start and the end of a long text, since a crash is reported at one or the other.
std::string both_ends(std::string_view text) {
  constexpr std::size_t kEndBytes = 8192;
  if (text.size() <= 2 * kEndBytes) return std::string{text};
  return fmt::format("{}\n{}", text.substr(0, kEndBytes), text.substr(text.size() - kEndBytes));
}

/// Whether a property test found a failing input, which a re-run may never draw again. Hypothesis's
/// own reports of flakiness do not count.
bool tells_of_counterexample(std::string_view text) {
  static const RE2 found{
      R"(Property failed after \d+ tests|Falsifying example|minimal failing input|\[rapid\] (failed|panic) after|)"
      R"(#\d+: failed on input|Falsified after \d+ passed|(Original|Shrunk) Sample)"};
  static const RE2 flaky{R"(hypothesis\.errors\.(Flaky|DeadlineExceeded|FailedHealthCheck))"};
  return RE2::PartialMatch(text, found) && !RE2::PartialMatch(text, flaky);
}

void add_results(const fs::path& path, const Limits& limits, const reports::PackageClues& packages,
                 Round& round) {
  std::string bytes = read_file(path);
  reports::Report report;
  if (!reports::parse_report(bytes, limits, report)) return;
  if (!report.outside_failure.empty())
    round.fail(objection::RoundFault::Kind::outside_error, report.outside_failure);
  reports::TestIds ids;
  reports::identify(report, ids);
  reports::find_packages(report, path, path, packages);
  for (const reports::Case& test : report.cases) {
    TestResult& result = round.results.emplace_back(
        TestResult{.name = {std::string{test.file}, std::string{test.classname},
                            std::string{test.name}, clean_line(test.package)},
                   .id = std::string{ids.id(test.id)},
                   .suite = std::string{report.suites[test.suite].name},
                   .outcome = test.outcome,
                   .retries = test.retries,
                   .seconds = test.seconds});
    if (test.failure == reports::kNoFailure) continue;
    const reports::Failure& failure = report.failures[test.failure];
    result.raw_failure = fmt::format("{}\n{}\n{}", both_ends(failure.type),
                                     both_ends(failure.message), both_ends(failure.trace));
    result.is_defect = reports::tells_of_race(result.raw_failure) ||
                       reports::tells_of_crash(result.raw_failure) ||
                       tells_of_counterexample(result.raw_failure);
  }
}

/// Copies errors from the recorded run, so that they are spelt as in any history.
void add_errors(Round& round) {
  const History& history = round.recorded;
  std::unordered_map<std::string_view, const Incident*> incidents;
  for (const Incident& incident : history.runs.front().incidents)
    incidents.emplace(history.tests[incident.test].id, &incident);
  std::unordered_set<std::string_view> ids;
  for (const Test& test : history.tests) ids.insert(test.id);
  for (TestResult& result : round.results) {
    // The recorded id has a file or package added if another report has a namesake.
    for (const std::string_view file :
         {std::string_view{result.name.file}, file_name_of(result.name.file)}) {
      const std::string apart = file.empty() ? "" : reports::qualified(result.id, file);
      if (ids.contains(apart)) result.id = apart;
    }
    if (const std::string apart = id_in_package(result.id, result.name.package);
        ids.contains(apart))
      result.id = apart;
    if (result.outcome != Outcome::failed && result.retries == 0) continue;
    const auto found = incidents.find(result.id);
    if (found == incidents.end()) continue;
    result.signature = history.signatures[found->second->signature];
    result.message = history.message_of(found->second->test, found->second->signature);
    for (const ErrorDetail& error : errors_of(history.runs.front(), found->second->test)) {
      result.error += error.text;
      result.place += fmt::format("{} {}\n", error.path, error.line);
    }
  }
}

}  // namespace

void read_round(const std::vector<fs::path>& reports, const Limits& limits,
                const reports::PackageClues& packages, Round& round) {
  if (reports.empty()) return;
  reports::Reading reading = reports::read_run(
      reports, {.info = RunInfo{.id = "round"}, .keeps_every_error = true, .packages = packages},
      limits);
  if (reading.unreadable > 0) {
    const Warning& why = reading.warnings.front();
    round.fail(objection::RoundFault::Kind::no_report, why.file + ": " + why.message);
    return;
  }
  if (reading.history.runs.empty()) return;
  round.recorded = std::move(reading.history);
  round.results.reserve(round.recorded.tests.size());
  for (const fs::path& path : reports) {
    const std::size_t before = round.results.size();
    if (fs::file_size(path) <= limits.report_bytes) add_results(path, limits, packages, round);
    for (TestResult& result : std::span{round.results}.subspan(before))
      result.report = &path - reports.data();
  }
  add_errors(round);
}

}  // namespace flaky::execute
