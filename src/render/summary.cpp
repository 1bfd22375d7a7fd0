#include "render/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "model/totals.hpp"
#include "render/comment.hpp"
#include "render/markdown.hpp"
#include "render/phrases.hpp"
#include "render/sections.hpp"
#include "render/totals.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace flaky::render {
namespace {

/// The test's id, and the variants in which it fails.
std::string test_title(const RankedTest& test, bool with_repository) {
  std::vector<std::string> parts{"**" + markdown::code(test.id()) + "**"};
  if (with_repository) parts.push_back("in " + markdown::code(test.findings->repository));
  parts.push_back(markdown::text(truncate(describe_variants(*test.verdict), 200)));
  return join_present(parts, " ");
}

std::string notes_line(const TestNotes& notes) {
  std::vector<std::string> parts;
  if (notes.diagnosis && notes.diagnosis->cause != kUnknownCause) {
    parts.push_back(fmt::format("{}: **{}**", cause_heading(notes.diagnosis->basis()),
                                markdown::text(notes.diagnosis->cause)));
  }
  if (!notes.quarantine.empty()) parts.push_back(markdown::text(notes.quarantine));
  if (!notes.owners.empty()) parts.push_back(markdown::code(join(notes.owners, " "), 80));
  for (const LinkedReport& report : first_few(notes.reports, 3)) {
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
  const FailureRate& rate = verdict.recent_rate;
  const auto unbroken = [](const std::string& text) { return replace_all(text, " ", "&nbsp;"); };
  return markdown::table_row(
      {join_present(about, "<br>"),
       rate.executions == 0
           ? describe(rate)
           : unbroken(fmt::format("**{}**<br>{} of {}<br>({} to {})", percent(rate.value()),
                                  with_commas(rate.failures), with_commas(rate.executions),
                                  percent(rate.low), percent(rate.high))),
       unbroken(replace_all(describe(verdict.cost), ", ", "<br>"))});
}

/// Expects at least one test.
std::string flaky_table(const std::vector<RankedTest>& tests, bool with_repository,
                        std::size_t max_bytes) {
  const std::string period = period_of(*tests.front().findings);
  return markdown::table_head({"Test", "Flake rate " + period + ":", "Cost " + period}) +
         sections::as_many_as_fit(
             tests, sections::less(max_bytes, sections::kFrameBytes),
             [&](const RankedTest& test) { return flaky_row(test, with_repository); }) +
         "\n<sub>P passed, F failed, R passed on a retry; the newest run is last.</sub>\n";
}

using RankedTests = std::vector<RankedTest>;

RankedTests with_status(const RankedTests& tests, Status status) {
  return filtered(tests, [&](const RankedTest& test) {
    return test.verdict->status == status && !test.verdict->unmerged;
  });
}

std::string trend_line(const std::vector<TrendDay>& trend) {
  constexpr Days kShown{28};
  constexpr std::array kBars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  if (trend.size() < 2) return "";
  const Timestamp first = std::max(trend.front().day, trend.back().day - kShown + Days{1});
  std::map<Timestamp, double> per_run;
  double peak = 0;
  for (const auto& [day, count] : trend) {
    if (day >= first) peak = std::max(peak, per_run[day] = count.per_run());
  }
  if (peak == 0) return "";
  std::string bars;
  for (Timestamp day = first; day <= trend.back().day; day += Days{1})
    bars +=
        per_run.contains(day) ? kBars.at(static_cast<std::size_t>(per_run[day] / peak * 7)) : "·";
  return fmt::format("**Flakes a run**, each day from {}: `{}`\n\n",
                     describe_period(first, trend.back().day), bars);
}

std::string reasons_row(const RankedTest& test, bool with_repository) {
  const Findings& findings = *test.findings;
  std::vector<std::string> reasons;
  for (const Reason& reason : test.verdict->reasons) {
    const std::string newest =
        reason.runs.empty()
            ? ""
            : "; last in " + sections::run_links({&findings.history.runs[reason.runs.back()].info});
    reasons.push_back(describe(reason) + newest);
  }
  std::string name = test_title(test, with_repository);
  if (!test.notes().quarantine.empty())
    name += "<br>**" + markdown::text(test.notes().quarantine) + "**";
  return markdown::table_row({name, join(reasons, "<br>")});
}

std::string reasons_table(const RankedTests& tests, bool with_repository, std::size_t max_bytes) {
  return markdown::table_head({"Test", "What the history shows"}) +
         sections::as_many_as_fit(tests, max_bytes, [&](const RankedTest& test) {
           return reasons_row(test, with_repository);
         });
}

std::string group_item(const Findings& findings, const FailureGroup& group) {
  constexpr std::size_t kNamed = 3;
  const auto names = transformed(first_few(group.tests, kNamed), [&](TestIndex test) {
    return markdown::code(findings.history.tests[test].id);
  });
  return fmt::format("- {}<br>{}, {}: {}{}\n", markdown::code(message_of(findings.history, group)),
                     count_of(group.tests.size(), "test"), count_of(group.failures, "failure"),
                     join(names, ", "), group.tests.size() > kNamed ? " and others" : "");
}

std::string fix_item(const RankedTest& test) {
  const Diagnosis& diagnosis = *test.notes().diagnosis;
  std::string item = fmt::format("- {}: **{}**, {}", markdown::code(test.id()),
                                 markdown::text(diagnosis.cause), describe(diagnosis.basis()));
  for (const CauseEvidence& evidence : diagnosis.evidence)
    item += "<br>" + sections::evidence(evidence);
  if (!diagnosis.advice.empty()) item += "<br>" + markdown::prose(truncate(diagnosis.advice, 500));
  return item + "\n";
}

/// Collapsed sections. Empty ones are left out.
std::string further_sections(Repositories repositories, const RankedTests& tests,
                             std::size_t bytes_each) {
  std::string out;
  const auto add = [&](std::string_view title, std::size_t count, const std::string& body) {
    if (count > 0)
      out += markdown::details(fmt::format("{} ({})", title, with_commas(count)), body) + "\n";
  };
  const auto add_items = [&](std::string_view title, const auto& items, const auto& item) {
    add(title, items.size(), sections::as_many_as_fit(items, bytes_each, item));
  };
  const auto add_table = [&](std::string_view title, const RankedTests& some) {
    add(title, some.size(), reasons_table(some, repositories.size() > 1, bytes_each));
  };
  RankedTests diagnosed = with_status(tests, Status::flaky);
  std::erase_if(diagnosed, [](const RankedTest& test) {
    return !test.notes().diagnosis || test.notes().diagnosis->cause == kUnknownCause;
  });
  add_items("Likely causes, and what usually fixes them", diagnosed, fix_item);
  std::vector<std::pair<const Findings*, const FailureGroup*>> groups;
  for (const Findings& findings : repositories) {
    for (const FailureGroup& group : findings.judgement.groups)
      groups.emplace_back(&findings, &group);
  }
  add_items("Errors that several tests share", groups,
            [](const auto& group) { return group_item(*group.first, *group.second); });
  const RankedTests unmerged =
      filtered(tests, [](const RankedTest& test) { return test.verdict->unmerged; });
  add_table("Flaky, but only in a change that is not merged", unmerged);
  add_table("Recovered: flaky before, but not in the latest window",
            with_status(tests, Status::recovered));
  RankedTests explained = with_status(tests, Status::healthy);
  std::erase_if(explained, [](const RankedTest& test) { return !test.verdict->violation; });
  add_table("Flipped, but not flaky", explained);
  add_items("Warnings", repositories.front().warnings, [](const Warning& warning) {
    return fmt::format("- {} {}\n", markdown::code(warning.file),
                       markdown::prose(truncate(warning.message, 700)));
  });
  return out;
}

}  // namespace

std::string summary(Repositories repositories, std::size_t max_bytes) {
  const Findings& first = repositories.front();
  const bool several = repositories.size() > 1;
  const RankedTests tests = ranked_tests(repositories);
  const Overview overview = overview_of(repositories);
  std::string out = first.current ? current_run_markdown(*first.current, max_bytes / 4) : "";
  out += sections::risky_tests(first.risky_tests, max_bytes / 50);
  const RankedTests flaky = with_status(tests, Status::flaky);
  const bool has_incidents =
      first.current && !(first.current->failures.empty() && first.current->late_passes.empty());
  out += fmt::format("### {}\n\n", !flaky.empty()  ? count_of(flaky.size(), "flaky test")
                                   : has_incidents ? "Nothing else is known to flake"
                                                   : "No flaky tests");
  const Scope scope = scope_of(repositories);
  out += fmt::format("From {} in {}{}.\n\n", count_of(scope.executions, "test execution"),
                     count_of(scope.runs, "run"),
                     several ? fmt::format(" of {} repositories", repositories.size()) : "");
  out += sections::notices(first.notices, max_bytes / 50);
  if (!overview.owners.empty())
    out += markdown_overview(overview, max_bytes / 25) + trend_line(overview.all.trend);
  if (!flaky.empty()) out += flaky_table(flaky, several, max_bytes / 3) + "\n";
  if (const RankedTests broken = with_status(tests, Status::broken); !broken.empty()) {
    out += fmt::format(
        "### {}\n\nFailing on the default branch, and not by chance. A broken test is never "
        "quarantined.\n\n{}\n",
        count_of(broken.size(), "broken test"), reasons_table(broken, several, max_bytes / 25));
  }
  out += further_sections(repositories, tests, max_bytes / 25);
  return first.links.empty() ? out : out + sections::links(first.links) + "\n";
}

}  // namespace flaky::render
