#include "render/quarantine/test_sections.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "render/culprits.hpp"
#include "render/experiments.hpp"
#include "render/markdown.hpp"
#include "render/phrases.hpp"
#include "render/quarantine/texts.hpp"
#include "render/sections.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace flaky::render::test_sections {
namespace {

using quarantine::ReportedTest;

constexpr std::size_t kLongestDiff = 4000;
constexpr std::size_t kLongestProse = 600;
constexpr std::size_t kMostOfAKind = 3;

std::string fact(std::string_view name, std::string_view value) {
  return value.empty() ? "" : fmt::format("- **{}:** {}\n", name, value);
}

std::string prose(std::string_view plain) {
  return markdown::prose(truncate(plain, kLongestProse));
}

std::string pattern(const History& history, const ReportedTest& test, std::size_t most_runs) {
  const std::string shown = latest_outcomes(history, test.test, test.variants, most_runs);
  if (shown.empty()) return {};
  return markdown::code(shown) + (contains(shown, "R") ? " (R: passed on a retry)" : "");
}

std::string verdict_facts(const History& history, const Verdict& verdict, int cost_days) {
  const auto reasons = transformed(verdict.reasons, [](auto& reason) { return describe(reason); });
  std::vector<std::string> errors;
  for (const SignatureCount& known : first_few(verdict.signatures, kMostOfAKind)) {
    errors.push_back(
        markdown::code(error_label(history.message_of(verdict.test, known.signature))));
  }
  return fact("Fails", prose(describe(verdict.rate) + " " + describe_variants(verdict))) +
         fact("Evidence", prose(join(reasons, "; "))) +
         fact("Cost", prose(describe(verdict.cost, "in the last " + days_words(cost_days)))) +
         fact("Error", join(errors, ", ")) +
         fact("Failing runs", runs(history, verdict.flaked_in, 5));
}

std::string cause_facts(const TestNotes& notes) {
  if (!notes.diagnosis || notes.diagnosis->cause == "unknown") return {};
  const Diagnosis& diagnosis = *notes.diagnosis;
  std::string cause = markdown::code(diagnosis.cause);
  // Skip evidence from the message, since the error is already shown.
  const auto found = std::ranges::find_if(
      diagnosis.evidence, [](const CauseEvidence& each) { return each.kind != "message"; });
  if (found != diagnosis.evidence.end()) cause += ". " + sections::evidence(*found);
  return fact(cause_heading(diagnosis.basis()), cause) + fact("Usual fix", prose(diagnosis.advice));
}

std::string reproducing_command(const ReportedTest& test) {
  const std::optional<Reproduction>& found = test.notes.reproduction;
  if (!found) return {};
  std::string out;
  if (!found->command.empty() && found->command.size() <= kLongestDiff) {
    out = fmt::format("\nTo make {} fail ({}). {}\n\n{}", markdown::code(test.id),
                      markdown::code(describe(found->condition)), describe_counts(*found),
                      markdown::code_block(found->command, "sh"));
  }
  if (!found->state.empty())
    out += fmt::format("\nWhat is left behind for it: {}.\n", prose(describe(found->state)));
  if (found->culprit)
    out += fmt::format("\nIt began to fail with {}.\n", markdown::code(describe(found->culprit)));
  if (!found->patch.empty() && found->patch.size() <= kLongestDiff)
    out += "\nIt passed that way with this patch, and its suite was no worse:\n\n" +
           markdown::code_block(found->patch, "diff");
  return out;
}

std::string report_links(const TestNotes& notes) {
  std::vector<std::string> links;
  for (const LinkedReport& report : first_few(notes.reports, kMostOfAKind)) {
    links.push_back(markdown::link(fmt::format("#{} {}", report.number, prose(report.link.title)),
                                   report.link.url));
  }
  return join(links, ", ");
}

std::string suggested_fix(const TestNotes& notes) {
  if (!notes.diagnosis || notes.diagnosis->suggested_diff.empty()) return {};
  const std::string& diff = notes.diagnosis->suggested_diff;
  // A truncated diff would be worse than none.
  if (diff.size() > kLongestDiff)
    return fact("Suggested fix", "too long to show here; `flaky-detector diagnose` prints it");
  return "\n" + markdown::details("A model's suggested fix; not committed",
                                  markdown::code_block(diff, "diff"));
}

std::string marker_cell(const ReportedTest& test) {
  if (test.marker && !test.marker->empty()) return markdown::code(*test.marker);
  if (test.state == quarantine::State::trial) return "off, for a trial";
  return test.reason.empty() ? "none of ours" : "not marked: " + prose(test.reason);
}

std::string retry_cell(const quarantine::RetryOutlook& outlook) {
  const bool has_cause = !outlook.cause.empty() && outlook.cause != "unknown";
  return std::string{name_of(outlook.answer)} +
         (has_cause ? "; cause: " + markdown::code(outlook.cause) : "");
}

std::string cause_of(const ReportedTest& test) {
  return test.notes.diagnosis.value_or(Diagnosis{}).cause;
}

std::string byline(const ReportedTest& test) {
  std::vector<std::string> parts{place(test)};
  if (!test.owner.empty()) parts.push_back("owned by " + markdown::code(test.owner));
  if (test.issue) parts.push_back(fmt::format("tracked in #{}", *test.issue));
  if (test.relapsed) parts.emplace_back("**back after a release**");
  return join(parts, " · ");
}

}  // namespace

std::string place(const ReportedTest& test) {
  if (test.file.empty()) return "source not found";
  return markdown::link(markdown::code(fmt::format("{}:{}", test.file, test.line)),
                        test.source_url);
}

std::string runs(const History& history, const std::vector<RunIndex>& indices, std::size_t most) {
  constexpr std::size_t kLongestLabel = 80;
  std::vector<std::string> links;
  for (auto index = indices.rbegin(); index != indices.rend() && links.size() < most; ++index) {
    const RunInfo& run = history.runs[*index].info;
    links.push_back(
        markdown::link(markdown::text(truncate(run_label(run), kLongestLabel)), run.url));
  }
  const std::size_t rest = indices.size() - links.size();
  return join(links, ", ") + (rest > 0 ? fmt::format(" and {} more", with_commas(rest)) : "");
}

std::string section(const History& history, const ReportedTest& test) {
  std::string out = fmt::format("### {}\n\n{}\n\n", markdown::code(test.id), byline(test));
  if (test.verdict != nullptr)
    out += fact("Latest runs", pattern(history, test, 40)) +
           verdict_facts(history, *test.verdict, test.cost_days);
  out += fact("Marker", marker_cell(test) + ". " + prose(retry_sentence(test.retry)));
  out += cause_facts(test.notes) + fact("Reported in", report_links(test.notes));
  if (test.move != quarantine::Move::add) out += fact("Quarantine", prose(step_reason(test)));
  return out + reproducing_command(test) + suggested_fix(test.notes) + "\n";
}

std::string table(const History& history, const Tests& tests, std::size_t max_bytes) {
  constexpr std::size_t kShortTable = 10;
  const bool roomy = tests.size() <= kShortTable;
  const auto row = [&](const ReportedTest* one) {
    const ReportedTest& test = *one;
    return markdown::table_row(
        {markdown::code(test.id) + "<br>" + byline(test), pattern(history, test, roomy ? 40 : 20),
         test.verdict == nullptr ? "" : runs(history, test.verdict->flaked_in, roomy ? 5 : 2),
         marker_cell(test), retry_cell(test.retry)});
  };
  std::string out = sections::rows_that_fit(
      markdown::table_head({"Test", "Latest runs", "Failing runs", "Marker", "Retry helps"}), tests,
      row, max_bytes);
  for (const ReportedTest* test : tests) {
    const std::string command = reproducing_command(*test);
    if (!command.empty() && out.size() + command.size() < max_bytes)
      out += command.substr(1) + "\n";
  }
  return out;
}

std::string group(const History& history, const Tests& tests, std::size_t max_bytes) {
  const ReportedTest& first = *tests.front();
  const FailureGroup& shared = *first.group;
  const bool one_cause = std::ranges::all_of(
      tests, [&](const ReportedTest* test) { return cause_of(*test) == cause_of(first); });
  const std::string head =
      fmt::format("### One group: {} with the same error\n\n", count_of(tests.size(), "test")) +
      fact("Error", markdown::code(message_of(history, shared))) +
      (shared.tests.size() > tests.size()
           ? fact("Shared by", count_of(shared.tests.size(), "test") + " in all")
           : "") +
      (one_cause ? cause_facts(first.notes) : "") + fact("Reported in", report_links(first.notes)) +
      suggested_fix(first.notes) + "\n";
  return head + table(history, tests, sections::less(max_bytes, head.size()));
}

std::string urgent_alerts(const quarantine::Report& report) {
  constexpr std::size_t kAlertBytes = 5000;
  const auto urgent = filtered(
      report.alerts, [](const auto& alert) { return alert.kind != quarantine::AlertKind::old; });
  const auto row = [&](const quarantine::Alert& alert) {
    std::string line =
        fmt::format("> - {} {}", markdown::code(alert.id), markdown::prose(alert_predicate(alert)));
    if (alert.kind == quarantine::AlertKind::new_error) {
      line += fmt::format(" {} (run {})", markdown::code(error_label(alert.error.signature)),
                          runs(*report.history, alert.error.runs, 2));
    }
    return line + "\n";
  };
  return sections::rows_that_fit("> [!CAUTION]\n", urgent, row, kAlertBytes);
}

std::string owners_line(const std::vector<std::string>& handles) {
  return handles.empty() ? "" : "Owners: " + join(handles, " ") + "\n\n";
}

}  // namespace flaky::render::test_sections
