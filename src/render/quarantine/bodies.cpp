#include "render/quarantine/texts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "render/quarantine/test_sections.hpp"
#include "render/sections.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace flaky::render {
namespace {

using quarantine::LeftOut;
using quarantine::Move;
using quarantine::Report;
using quarantine::ReportedTest;
using sections::less;
using sections::rows_that_fit;
using test_sections::Tests;

/// Fewer tests than this read better one by one.
constexpr std::size_t kSmallestGroup = 3;

struct StepSection {
  Move move;
  std::string_view heading;
  std::string_view meaning;
};

constexpr std::array<StepSection, 7> kStepSections{{
    {Move::release, "Released",
     "Only runs in which no retry could hide a failure were counted. Once this is merged, their "
     "failures "
     "fail the build again."},
    {Move::unmark, "On trial without a marker",
     "A retried test only looks healthy, so its marker comes off first. It stays listed while its "
     "real outcomes come in; then it is released, or the marker goes back."},
    {Move::restore_marker, "Marker goes back",
     "These still flake. The wait until the next trial grows, unless the test changes."},
    {Move::drop, "Removed from the list", "These tests no longer exist under these names."},
    {Move::rename, "Renamed or moved", "These entries follow their tests, and keep their history."},
    {Move::widen, "More variants", "These entries cover more of the matrix."},
    {Move::record, "Entries brought up to date", "No source changes for these."},
}};

std::string some_files(const std::vector<std::string>& paths) {
  constexpr std::size_t kMostFiles = 5;
  const auto names = transformed(first_few(paths, kMostFiles),
                                 [](const auto& path) { return markdown::code(path, 150); });
  return join(names, ", ") +
         (paths.size() > kMostFiles ? fmt::format(" and {} more", paths.size() - kMostFiles) : "");
}

std::string callout(std::string_view kind, std::string_view markdown_line) {
  return fmt::format("> [!{}]\n> {}\n\n", kind, markdown_line);
}

std::string opening(const Report& report) {
  const Tests added = report.with(Move::add);
  if (!report.edits_files)
    return "flaky-detector has nothing to propose now. This stays open for the changes that people "
           "made here.\n\n";
  const auto marked = static_cast<std::size_t>(std::ranges::count_if(
      added, [](const ReportedTest* test) { return test->marker.has_value(); }));
  std::string out = "**" + quarantine_title(report) + ".**";
  if (!added.empty()) {
    out += fmt::format(
        " A quarantined test still runs. It is listed in `{}`, where `fail-on: unquarantined` "
        "excuses its known errors and no others.",
        quarantine::kListPath);
    if (marked == added.size()) {
      out +=
          added.size() == 1 ? " It also gets a retry marker." : " Each also gets a retry marker.";
    } else if (marked > 0) {
      out += fmt::format(" Of the {}, {} also {} a retry marker.", with_commas(added.size()),
                         with_commas(marked), marked == 1 ? "gets" : "get");
    }
  }
  return out + "\n\n";
}

std::string callouts(const Report& report, const PullRequestFacts& facts) {
  constexpr std::size_t kNotesBytes = 2000;
  std::string out;
  if (!facts.conflicts.empty()) {
    out += callout(
        "WARNING",
        fmt::format(
            "Changes made by hand on this branch conflict with the base branch in {}. They are "
            "kept, and the branch stays on its older base until somebody resolves the conflict.",
            some_files(facts.conflicts)));
  } else if (!facts.kept_files.empty()) {
    out += callout(
        "NOTE",
        fmt::format("This branch also holds changes made by hand, in {}. Every update keeps them.",
                    some_files(facts.kept_files)));
  }
  if (!facts.left_behind.empty()) {
    out +=
        callout("WARNING",
                fmt::format("Changes made by hand on this branch conflict with the base branch in "
                            "{}. They are not part of this pull request; commit {} still has them.",
                            some_files(facts.left_behind), markdown::code(facts.left_in_commit)));
  }
  const auto important = [](const auto& note) {
    return callout("IMPORTANT", markdown::prose(note));
  };
  out += rows_that_fit("", report.notes, important, kNotesBytes);
  if (!facts.history_complete)
    out += callout("NOTE", "The history is partial, so nothing is newly released or withdrawn.");
  return out;
}

std::string step_table(const History& history, const Tests& tests, std::string_view column,
                       std::size_t max_bytes) {
  const auto row = [&](const ReportedTest* one) {
    const ReportedTest& test = *one;
    const std::string runs =
        test.flakes.empty() ? "" : " See run " + test_sections::runs(history, test.flakes, 3) + ".";
    return markdown::table_row(
        {markdown::code(test.id) + (test.file.empty() ? "" : "<br>" + test_sections::place(test)),
         markdown::prose(step_reason(test)) + runs});
  };
  return rows_that_fit(markdown::table_head({"Test", std::string{column}}), tests, row, max_bytes);
}

std::string steps(const Report& report, std::size_t max_bytes) {
  const auto used = std::ranges::count_if(kStepSections, [&](const StepSection& section) {
    return !report.with(section.move).empty();
  });
  std::string out;
  for (const StepSection& section : kStepSections) {
    const Tests tests = report.with(section.move);
    if (tests.empty()) continue;
    out += fmt::format("## {} ({})\n\n{}\n\n", section.heading, with_commas(tests.size()),
                       section.meaning);
    out += step_table(*report.history, tests, "Why", max_bytes / static_cast<std::size_t>(used));
  }
  return out;
}

/// Splits the tests into groups and single tests. A group takes the position of its costliest test.
std::vector<Tests> grouped(const Tests& tests) {
  std::map<const FailureGroup*, Tests> members;
  for (const ReportedTest* test : tests) members[test->group].push_back(test);
  std::vector<Tests> parts;
  for (const ReportedTest* test : tests) {
    const FailureGroup* group = test->group;
    if (group == nullptr || members[group].size() < kSmallestGroup) {
      parts.push_back({test});
    } else if (members[group].front() == test) {
      parts.push_back(members[group]);
    }
  }
  return parts;
}

/// The costliest tests in full, and as room runs out, the rest in a table.
std::string additions(const History& history, const Tests& tests, std::size_t max_bytes) {
  constexpr std::size_t kRowBytes = 700;
  if (tests.empty()) return {};
  std::string out =
      fmt::format("## Quarantined ({}), costliest first\n\n", with_commas(tests.size()));
  Tests rest;
  std::size_t waiting = tests.size();
  for (const Tests& part : grouped(tests)) {
    waiting -= part.size();
    const std::size_t room =
        less(max_bytes, out.size() + std::min(waiting * kRowBytes, max_bytes / 2));
    std::string told;
    if (rest.empty())
      told = part.size() == 1 ? test_sections::section(history, *part[0])
                              : test_sections::group(history, part, room);
    if (rest.empty() && told.size() <= room) {
      out += told;
    } else {
      rest.insert(rest.end(), part.begin(), part.end());
    }
  }
  if (!rest.empty()) out += "### The rest\n\n";
  return out + test_sections::table(history, rest, less(max_bytes, out.size()));
}

std::string left_out(const Report& report, const PullRequestFacts& facts, std::size_t max_bytes) {
  // Naming a test that a maintainer has dismissed would only bring it up again.
  std::map<std::string, std::size_t> dismissed;
  std::vector<const LeftOut*> named;
  std::size_t waiting = 0;
  for (const LeftOut& test : report.left_out) {
    if (test.why == LeftOut::Why::over_cap) {
      ++waiting;
    } else if (test.why == LeftOut::Why::excluded || test.why == LeftOut::Why::turned_down) {
      ++dismissed[why_left_out(test)];
    } else {
      named.push_back(&test);
    }
  }
  std::string out;
  if (waiting > 0) {
    const std::size_t added = report.with(Move::add).size();
    out += fmt::format(
        "- {}, past the limit of `max-tests`: this adds {} of {}. {} lists them all.\n",
        count_of(waiting, "more flaky test"), with_commas(added), with_commas(added + waiting),
        markdown::link("The job summary's full report", facts.full_report_url));
  }
  for (const auto& [why, count] : dismissed)
    out += fmt::format("- {}: {}.\n", count_of(count, "test"), why);
  const auto row = [](const LeftOut* test) {
    return fmt::format("- {}: {}.\n", markdown::code(test->id), why_left_out(*test));
  };
  out += rows_that_fit("", named, row, max_bytes);
  return out.empty() ? "" : fmt::format("## Left out\n\n{}\n\n", trim(out));
}

std::string staying(const Report& report, std::size_t max_bytes) {
  const auto old = filtered(
      report.alerts, [](const auto& alert) { return alert.kind == quarantine::AlertKind::old; });
  const auto row = [](const quarantine::Alert& alert) {
    return fmt::format("- {} {}\n", markdown::code(alert.id), alert_predicate(alert));
  };
  std::string out = rows_that_fit("## Getting old\n\n", old, row, max_bytes / 2);
  if (const Tests tests = report.with(Move::stay); !tests.empty()) {
    out += markdown::details(
               fmt::format("Staying in quarantine ({})", with_commas(tests.size())),
               step_table(*report.history, tests, "Where it stands", less(max_bytes, out.size()))) +
           "\n";
  }
  return out;
}

std::string footer() {
  return fmt::format(
      "---\n\nflaky-detector keeps this pull request current, and keeps any commit that you push "
      "to it. To turn down one test, remove its entry or its marker on this branch; to turn down "
      "all, close the pull request. Neither is proposed again for {} days.\n",
      quarantine::kRejectionLasts.count());
}

}  // namespace

std::string pull_request_body(const quarantine::Report& report, const PullRequestFacts& facts) {
  const Tests added = report.with(Move::add);
  const std::size_t budget = facts.max_bytes;
  const std::string head = opening(report) + test_sections::owners_line(facts.mentions) +
                           test_sections::urgent_alerts(report) + callouts(report, facts);
  const std::string tail = steps(report, budget / (added.empty() ? 2 : 4)) +
                           left_out(report, facts, budget / 20) + staying(report, budget / 10) +
                           footer();
  constexpr std::size_t kSlack = 200;
  const std::size_t room = less(budget, head.size() + tail.size() + kSlack);
  return truncate(head + additions(*report.history, added, room) + tail, budget);
}

std::string closing_body() {
  return "Nothing is left to change, so flaky-detector closed this pull request. That turns no "
         "test down: a new one opens when there is something to propose.\n";
}

std::string issue_title(const quarantine::Report& report) {
  constexpr std::size_t kLongestName = 180;
  // A title is plain text, but GitHub still acts on a mention in it.
  const auto first = std::ranges::min_element(report.tests, {}, &quarantine::ReportedTest::id);
  const std::string name = replace_all(truncate(first->id, kLongestName), "@", "＠");
  if (report.tests.size() == 1) return "Flaky test: " + name;
  return fmt::format("Flaky tests with one error: {} and {} more", name,
                     with_commas(report.tests.size() - 1));
}

std::string issue_body(const quarantine::Report& report, const std::vector<std::string>& mentions,
                       std::size_t max_bytes) {
  constexpr std::string_view kFooter =
      "---\n\nflaky-detector keeps this text current, closes the issue on release from quarantine, "
      "and reopens it on a relapse. Please write in comments, not here.\n";
  const auto tests = transformed(report.tests, [](const auto& test) { return &test; });
  std::string out = test_sections::owners_line(mentions) + test_sections::urgent_alerts(report);
  const std::size_t room = sections::less(max_bytes, out.size() + kFooter.size());
  if (tests.size() == 1) {
    out += test_sections::section(*report.history, *tests.front());
  } else if (tests.front()->group != nullptr) {
    out += test_sections::group(*report.history, tests, room);
  } else {
    out += test_sections::table(*report.history, tests, room);
  }
  return truncate(out + std::string{kFooter}, max_bytes);
}

std::string issue_closing_note() {
  return "\n\n**Closed:** these tests were released from quarantine, stopped flaking before they "
         "entered it, or no longer exist.\n";
}

}  // namespace flaky::render
