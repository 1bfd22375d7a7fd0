#include "render/csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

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

/// An apostrophe makes a cell text. Where a spreadsheet splits at semicolons, as in much of Europe,
/// each of them starts a cell too.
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
  const auto noted = findings.notes.find(verdict.test);
  const TestNotes notes = noted == findings.notes.end() ? TestNotes{} : noted->second;
  const FailureRate& rate = verdict.rate;
  const bool flaked = !verdict.flaked_in.empty();
  std::vector<std::string> reasons;
  reasons.reserve(verdict.reasons.size());
  for (const Reason& reason : verdict.reasons) reasons.emplace_back(name_of(reason.kind));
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

}  // namespace

std::string csv(const Findings& findings) {
  std::string table = fmt::format("{}\r\n", kCsvHeadings);
  for (const Verdict& verdict : findings.judgement.verdicts) {
    table += csv_row(findings, verdict) + "\r\n";
  }
  return table;
}

}  // namespace flaky::render
