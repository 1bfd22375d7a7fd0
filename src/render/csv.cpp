#include "render/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "model/totals.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"
#include "support/timestamps.hpp"

namespace flaky::render {
namespace {

constexpr std::string_view kCsvHeadings =
    "test,status,violation,flips,failures,runs,rate,rate_low,rate_high,red_runs,pull_requests,"
    "rerun_minutes,first_flake,last_flake,variants,owners,file,line,cause,quarantine,reasons,error";

bool starts_formula(std::string_view text) {
  // Japanese editions of Excel also take the full-width signs.
  constexpr std::array kSigns{"=", "+", "-", "@", "＝", "＋", "－", "＠"};
  text.remove_prefix(std::min(text.find_first_not_of(" \""), text.size()));
  return std::ranges::any_of(kSigns, [&](const char* sign) { return text.starts_with(sign); });
}

/// Quotes a cell, and puts an apostrophe before anything that looks like a formula. Text after a
/// semicolon counts too, since many European spreadsheets split cells there.
std::string text_cell(std::string_view plain) {
  const std::string line = clean_line(plain);
  std::vector<std::string> pieces;
  for (const std::string_view piece : split(line, ';')) {
    pieces.push_back(fmt::format("{}{}", starts_formula(piece) ? "'" : "", piece));
  }
  return line.empty() ? line : '"' + replace_all(join(pieces, ";"), "\"", "\"\"") + '"';
}

std::string time_cell(const RunInfo& run) {
  return run.time_source == TimeSource::name_order ? "" : format_timestamp(run.started_at);
}

std::string csv_row(const Findings& findings, const Verdict& verdict) {
  const History& history = findings.history;
  const TestNotes& notes = findings.notes_of(verdict.test);
  const FailureRate& rate = verdict.rate;
  const bool flaked = !verdict.flaked_in.empty();
  const auto reasons =
      transformed(verdict.reasons, [](auto& one) { return std::string{name_of(one.kind)}; });
  return join(
      {text_cell(history.tests[verdict.test].id),
       fmt::format("{},{},{}", name_of(verdict.status), verdict.violation, verdict.window.flips),
       fmt::format("{},{},{:.4f},{:.4f},{:.4f}", rate.failures, rate.executions, rate.value(),
                   std::abs(rate.low), rate.high),
       fmt::format("{},{},{:.1f}", verdict.cost.red_runs, verdict.cost.pull_requests,
                   verdict.cost.rerun_minutes),
       flaked ? time_cell(history.runs[verdict.flaked_in.front()].info) : "",
       flaked ? time_cell(history.runs[verdict.flaked_in.back()].info) : "",
       text_cell(join(verdict.variants, " ")), text_cell(join(notes.owners, " ")),
       text_cell(notes.file), notes.line > 0 ? std::to_string(notes.line) : "",
       text_cell(notes.diagnosis ? notes.diagnosis->cause : ""), text_cell(notes.quarantine),
       join(reasons, " "),
       text_cell(verdict.signatures.empty()
                     ? ""
                     : history.signatures[verdict.signatures.front().signature])},
      ",");
}

std::string tests_csv(Repositories repositories) {
  const bool several = repositories.size() > 1;
  std::string table = fmt::format("{}{}\r\n", kCsvHeadings, several ? ",repository" : "");
  for (const auto& [findings, verdict] : ranked_tests(repositories))
    table += csv_row(*findings, *verdict) + (several ? "," + text_cell(findings->repository) : "") +
             "\r\n";
  return table;
}

std::string totals_csv(std::string_view heading, const std::vector<Totals>& rows,
                       const Overview& overview) {
  const auto days = [](const std::optional<double>& some) {
    return some ? fmt::format("{:.1f}", *some) : "";
  };
  const auto cost = [](const Cost& some) {
    return fmt::format("{},{},{:.1f}", some.red_runs, some.pull_requests, some.rerun_minutes);
  };
  const std::string period =
      overview.dated ? format_date(overview.start) + "," + format_date(overview.end) : ",";
  std::string table = fmt::format(
      "{},from,to,flaky,broken,red_runs,pull_requests,rerun_minutes,saved_runs,saved_pull_requests,"
      "saved_minutes,fixed,median_days_to_fix,quarantined,oldest_quarantine_days,direction\r\n",
      heading);
  for (const Totals& row : rows) {
    table += fmt::format("{},{},{},{},{},{},{},{},{},{},{}\r\n", text_cell(row.name), period,
                         row.flaky, row.broken, cost(row.cost), cost(row.saved), row.fixed,
                         days(row.median_days_to_fix), row.quarantined,
                         days(row.oldest_quarantine_days), name_of(row.direction.way));
  }
  return table;
}

std::string trend_csv(const std::vector<TrendDay>& trend) {
  std::string table = "date,runs,flaky_runs,flakes\r\n";
  for (const auto& [day, count] : trend)
    table += fmt::format("{},{},{},{}\r\n", format_date(day), count.runs, count.flaky_runs,
                         count.flakes);
  return table;
}

}  // namespace

std::string csv(Repositories repositories, CsvTable table) {
  if (table == CsvTable::tests) return tests_csv(repositories);
  const Overview overview = overview_of(repositories);
  if (table == CsvTable::trend) return trend_csv(overview.all.trend);
  return table == CsvTable::owners ? totals_csv("owner", overview.owners, overview)
                                   : totals_csv("repository", overview.repositories, overview);
}

}  // namespace flaky::render
