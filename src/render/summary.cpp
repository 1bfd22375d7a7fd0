#include "render/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "render/current_run.hpp"
#include "render/flaky_table.hpp"
#include "render/markdown.hpp"
#include "render/phrases.hpp"
#include "render/sections.hpp"
#include "render/totals.hpp"
#include "support/text.hpp"

namespace flaky::render {
namespace {

using Tests = std::vector<RankedTest>;

Tests with_status(const Tests& tests, Status status) {
  Tests picked;
  std::ranges::copy_if(tests, std::back_inserter(picked), [&](const RankedTest& test) {
    return test.verdict->status == status && !test.verdict->unmerged;
  });
  return picked;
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

std::string reasons_table(const Tests& tests, bool with_repository, std::size_t max_bytes) {
  return markdown::table_head({"Test", "What the history shows"}) +
         sections::as_many_as_fit(tests.size(), max_bytes, [&](std::size_t at) {
           return reasons_row(tests[at], with_repository);
         });
}

std::string group_item(const Findings& findings, const FailureGroup& group) {
  constexpr std::size_t kNamed = 3;
  std::vector<std::string> names;
  for (const TestIndex test : std::span{group.tests}.first(std::min(group.tests.size(), kNamed))) {
    names.push_back(markdown::code(findings.history.tests[test].id));
  }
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

/// Folded sections, each left out when it has nothing.
std::string further_sections(Repositories repositories, const Tests& tests,
                             std::size_t bytes_each) {
  std::string out;
  const auto add = [&](std::string_view title, std::size_t count, const std::string& body) {
    if (count > 0)
      out += markdown::details(fmt::format("{} ({})", title, with_commas(count)), body) + "\n";
  };
  const auto add_items = [&](std::string_view title, const auto& items, const auto& item) {
    add(title, items.size(),
        sections::as_many_as_fit(items.size(), bytes_each,
                                 [&](std::size_t at) { return item(items[at]); }));
  };
  const auto add_table = [&](std::string_view title, const Tests& some) {
    add(title, some.size(), reasons_table(some, repositories.size() > 1, bytes_each));
  };
  Tests diagnosed = with_status(tests, Status::flaky);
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
  Tests unmerged;
  std::ranges::copy_if(tests, std::back_inserter(unmerged),
                       [](const RankedTest& test) { return test.verdict->unmerged; });
  add_table("Flaky, but only in a change that is not merged", unmerged);
  add_table("Recovered: flaky before, but not in the latest window",
            with_status(tests, Status::recovered));
  Tests explained = with_status(tests, Status::healthy);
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
  const Tests tests = ranked_tests(repositories);
  const Overview overview = overview_of(repositories);
  std::string out = first.current ? current_run_markdown(*first.current, max_bytes / 4) : "";
  out += sections::risky_tests(first.risky_tests, max_bytes / 50);
  const Tests flaky = with_status(tests, Status::flaky);
  out += fmt::format("### {}\n\n",
                     flaky.empty() ? "No flaky tests" : count_of(flaky.size(), "flaky test"));
  const Scope scope = scope_of(repositories);
  out += fmt::format("From {} in {}{}.\n\n", count_of(scope.executions, "test execution"),
                     count_of(scope.runs, "run"),
                     several ? fmt::format(" of {} repositories", repositories.size()) : "");
  out += sections::notices(first.notices, max_bytes / 50);
  if (!overview.owners.empty())
    out += markdown_overview(overview, max_bytes / 25) + trend_line(overview.all.trend);
  if (!flaky.empty()) out += flaky_table(flaky, several, max_bytes / 3) + "\n";
  if (const Tests broken = with_status(tests, Status::broken); !broken.empty()) {
    out += fmt::format(
        "### {}\n\nFailing on the default branch, and not by chance. A broken test is never "
        "quarantined.\n\n{}\n",
        count_of(broken.size(), "broken test"), reasons_table(broken, several, max_bytes / 25));
  }
  out += further_sections(repositories, tests, max_bytes / 25);
  return first.links.empty() ? out : out + sections::links(first.links) + "\n";
}

}  // namespace flaky::render
