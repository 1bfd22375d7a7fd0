#include "render/quarantine/issue.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "render/quarantine/test_sections.hpp"
#include "support/text.hpp"

namespace flaky::render {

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
  test_sections::Tests tests;
  tests.reserve(report.tests.size());
  for (const quarantine::ReportedTest& test : report.tests) tests.push_back(&test);
  std::string out = test_sections::owners_line(mentions) + test_sections::urgent_alerts(report);
  const std::size_t room = max_bytes - std::min(max_bytes, out.size() + kFooter.size());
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
