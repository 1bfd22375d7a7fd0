#include "render/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "render/markdown.hpp"
#include "render/phrases.hpp"
#include "render/sections.hpp"
#include "render/trend.hpp"
#include "support/text.hpp"
#include "support/timestamps.hpp"

namespace flaky::render {
namespace {

constexpr int kTrendDays = 28;
constexpr std::size_t kWeekDays = 7;

std::string flaky_share_of(std::span<const TrendDay> days) {
  std::uint64_t runs = 0;
  std::uint64_t flaky_runs = 0;
  for (const TrendDay& day : days) {
    runs += day.runs;
    flaky_runs += day.flaky_runs;
  }
  if (runs == 0) return "no runs";
  return fmt::format("**{}** ({} of {})",
                     percent(static_cast<double>(flaky_runs) / static_cast<double>(runs)),
                     with_commas(flaky_runs), with_commas(runs));
}

std::string trend_lines(const Findings& findings) {
  const std::vector<TrendDay> trend = daily_trend(findings, kTrendDays);
  const auto per_run = [](const TrendDay& day) {
    return day.runs == 0 ? 0 : 1.0 * day.flakes / day.runs;
  };
  if (trend.size() < 2) return "";
  const double peak = per_run(*std::ranges::max_element(trend, {}, per_run));
  if (peak == 0) return "";
  constexpr std::array kBars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  std::string bars;
  for (const TrendDay& day : trend)
    bars += day.runs == 0 ? "·" : kBars.at(static_cast<std::size_t>(per_run(day) / peak * 7));
  const std::span days{trend};
  const auto earlier = days.first(days.size() - std::min(days.size(), kWeekDays));
  std::string shares =
      "Runs with a flake: " + flaky_share_of(days.subspan(earlier.size())) + " in the last week";
  if (!earlier.empty())
    shares += ", " + flaky_share_of(earlier.last(std::min(earlier.size(), kWeekDays))) +
              " the week before";
  return fmt::format("**Trend** `{}` flakes a run from {} to {}, at most {:.2g}<br>\n{}.\n\n", bars,
                     format_date(trend.front().day), format_date(trend.back().day), peak, shares);
}

std::string reasons_row(const Findings& findings, const Verdict& verdict) {
  std::vector<std::string> reasons;
  for (const Reason& reason : verdict.reasons) {
    const std::string newest =
        reason.runs.empty()
            ? ""
            : "; last in " + sections::run_links({&findings.history.runs[reason.runs.back()].info});
    reasons.push_back(describe(reason) + newest);
  }
  std::string name = markdown::code(findings.history.tests[verdict.test].id);
  if (const std::string where = describe_variants(verdict); !where.empty())
    name += "<br>" + markdown::text(truncate(where, 200));
  const auto notes = findings.notes.find(verdict.test);
  if (notes != findings.notes.end() && !notes->second.quarantine.empty())
    name += "<br>**" + markdown::text(notes->second.quarantine) + "**";
  return markdown::table_row({name, join(reasons, "<br>")});
}

std::string reasons_table(const Findings& findings, const std::vector<const Verdict*>& verdicts,
                          std::size_t max_bytes) {
  return markdown::table_head({"Test", "What the history shows"}) +
         sections::as_many_as_fit(verdicts.size(), max_bytes, [&](std::size_t at) {
           return reasons_row(findings, *verdicts[at]);
         });
}

std::string group_item(const Findings& findings, const FailureGroup& group) {
  constexpr std::size_t kNamed = 3;
  std::vector<std::string> names;
  for (const TestIndex test : std::span{group.tests}.first(std::min(group.tests.size(), kNamed))) {
    names.push_back(markdown::code(findings.history.tests[test].id));
  }
  return fmt::format("- {}<br>{}, {}: {}{}\n",
                     markdown::code(findings.history.signatures[group.signature]),
                     count_of(group.tests.size(), "test"), count_of(group.failures, "failure"),
                     join(names, ", "), group.tests.size() > kNamed ? " and others" : "");
}

std::string fix_item(const Findings& findings, TestIndex test, const Diagnosis& diagnosis) {
  std::string item = fmt::format("- {}: **{}**", markdown::code(findings.history.tests[test].id),
                                 markdown::text(diagnosis.cause));
  for (const CauseEvidence& evidence : diagnosis.evidence) {
    item += "<br>" + markdown::text(truncate(evidence.text, 300));
    if (evidence.line > 0)
      item += " (" + markdown::code(fmt::format("{}:{}", evidence.file, evidence.line)) + ")";
  }
  return item +
         (diagnosis.advice.empty() ? ""
                                   : "<br>" + markdown::text(truncate(diagnosis.advice, 500))) +
         "\n";
}

/// Folded sections, each left out when it has nothing.
std::string further_sections(const Findings& findings, std::size_t bytes_each) {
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
  std::vector<TestIndex> diagnosed;
  for (const Verdict* verdict : sections::with_status(findings, Status::flaky)) {
    const auto notes = findings.notes.find(verdict->test);
    if (notes != findings.notes.end() && notes->second.diagnosis &&
        notes->second.diagnosis->cause != "unknown")
      diagnosed.push_back(verdict->test);
  }
  add_items("Likely causes, and what usually fixes them", diagnosed, [&](TestIndex test) {
    return fix_item(findings, test, *findings.notes.at(test).diagnosis);
  });
  add_items("Errors that several tests share", findings.judgement.groups,
            [&](const FailureGroup& group) { return group_item(findings, group); });
  const auto recovered = sections::with_status(findings, Status::recovered);
  add("Recovered: flaky before, but not in the latest window", recovered.size(),
      reasons_table(findings, recovered, bytes_each));
  auto explained = sections::with_status(findings, Status::healthy);
  std::erase_if(explained, [](const Verdict* verdict) { return !verdict->violation; });
  add("Flipped, but not flaky", explained.size(), reasons_table(findings, explained, bytes_each));
  add_items("Warnings", findings.warnings, [](const Warning& warning) {
    return fmt::format("- {} {}\n", markdown::code(warning.file),
                       markdown::text(truncate(warning.message, 700)));
  });
  return out;
}

}  // namespace

std::string summary(const Findings& findings, std::size_t max_bytes) {
  std::string out = findings.current ? sections::current_run(*findings.current, max_bytes / 4) : "";
  out += sections::risky_tests(findings.risky_tests, max_bytes / 50);
  const auto flaky = sections::with_status(findings, Status::flaky);
  out += fmt::format("### {}\n\n",
                     flaky.empty() ? "No flaky tests" : count_of(flaky.size(), "flaky test"));
  out +=
      fmt::format("From {} in {}.\n\n", count_of(findings.judgement.executions, "test execution"),
                  count_of(findings.history.runs.size(), "run"));
  out += sections::notices(findings.notices, max_bytes / 50) + trend_lines(findings);
  if (!flaky.empty()) out += sections::flaky_table(findings, flaky, max_bytes * 2 / 5) + "\n";
  if (const auto broken = sections::with_status(findings, Status::broken); !broken.empty()) {
    out += fmt::format(
        "### {}\n\nFailing on the default branch, and not by chance. A broken test is never "
        "quarantined.\n\n{}\n",
        count_of(broken.size(), "broken test"), reasons_table(findings, broken, max_bytes / 20));
  }
  out += further_sections(findings, max_bytes / 20);
  return findings.links.empty() ? out : out + sections::links(findings.links) + "\n";
}

}  // namespace flaky::render
