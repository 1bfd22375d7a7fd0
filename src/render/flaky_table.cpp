#include "render/flaky_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "render/markdown.hpp"
#include "render/phrases.hpp"
#include "render/sections.hpp"
#include "support/text.hpp"

namespace flaky::render {
namespace {

std::string notes_line(const TestNotes& notes) {
  std::vector<std::string> parts;
  if (notes.diagnosis && notes.diagnosis->cause != kUnknownCause) {
    parts.push_back(fmt::format("{}: **{}**", cause_heading(notes.diagnosis->basis()),
                                markdown::text(notes.diagnosis->cause)));
  }
  if (!notes.quarantine.empty()) parts.push_back(markdown::text(notes.quarantine));
  if (!notes.owners.empty()) parts.push_back(markdown::code(join(notes.owners, " "), 80));
  for (const LinkedReport& report :
       std::span{notes.reports}.first(std::min<std::size_t>(notes.reports.size(), 3))) {
    parts.push_back(
        markdown::link(markdown::text(truncate(report.link.title, 60)), report.link.url));
  }
  return join(parts, " · ");
}

std::string evidence_line(const History& history, const Verdict& verdict) {
  std::vector<std::string> reasons;
  for (const Reason& reason : verdict.reasons) {
    if (reason.kind <= ReasonKind::recurring_failure) reasons.push_back(describe(reason));
  }
  std::vector<const RunInfo*> newest;
  for (auto run = verdict.flaked_in.rbegin(); run != verdict.flaked_in.rend() && newest.size() < 3;
       ++run)
    newest.push_back(&history.runs[*run].info);
  return fmt::format("It {}. Last seen in {}.", join(reasons, "; "), sections::run_links(newest));
}

/// Long names leave little width, so all the prose shares their column.
std::string flaky_row(const RankedTest& test, bool with_repository) {
  const History& history = test.findings->history;
  const Verdict& verdict = *test.verdict;
  const std::string latest = latest_outcomes(history, verdict.test, verdict.variants, 20);
  std::vector<std::string> about{
      test_title(test, with_repository),
      markdown::code(history.message_of(verdict.test, verdict.signatures.front().signature), 120),
      latest.empty() ? "" : "Latest runs: " + markdown::code(latest),
      evidence_line(history, verdict), notes_line(test.notes())};
  std::erase(about, "");
  const FailureRate& rate = verdict.rate;
  const auto unbroken = [](const std::string& text) { return replace_all(text, " ", "&nbsp;"); };
  return markdown::table_row(
      {join(about, "<br>"),
       rate.executions == 0
           ? describe(rate)
           : unbroken(fmt::format("**{}**<br>{} of {}<br>({} to {})", percent(rate.value()),
                                  with_commas(rate.failures), with_commas(rate.executions),
                                  percent(rate.low), percent(rate.high))),
       unbroken(replace_all(describe(verdict.cost), ", ", "<br>"))});
}

}  // namespace

std::string test_title(const RankedTest& test, bool with_repository) {
  std::vector<std::string> parts{"**" + markdown::code(test.id()) + "**"};
  if (with_repository) parts.push_back("in " + markdown::code(test.findings->repository));
  parts.push_back(markdown::text(truncate(describe_variants(*test.verdict), 200)));
  std::erase(parts, "");
  return join(parts, " ");
}

std::string flaky_table(const std::vector<RankedTest>& tests, bool with_repository,
                        std::size_t max_bytes) {
  return markdown::table_head(
             {"Test", "Flake rate:", "Cost " + period_of(*tests.front().findings)}) +
         sections::as_many_as_fit(
             tests.size(), sections::less(max_bytes, sections::kFrameBytes),
             [&](std::size_t at) { return flaky_row(tests[at], with_repository); }) +
         "\n<sub>P passed, F failed, R passed on a retry; the newest run is last.</sub>\n";
}

}  // namespace flaky::render
