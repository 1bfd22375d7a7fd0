#include "render/quarantine/issue.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "support/text.hpp"

namespace flaky::render {

std::string issue_title(const quarantine::IssueStep& step) {
  constexpr std::size_t kLongestName = 180;
  // A title is plain text, but GitHub still acts on a mention in it.
  const auto* first =
      std::ranges::min(step.items, {}, [](const quarantine::Item* item) { return item->entry.id; });
  const std::string name = replace_all(truncate(first->entry.id, kLongestName), "@", "＠");
  if (step.items.size() == 1) return "Flaky test: " + name;
  return fmt::format("Flaky tests with one error: {} and {} more", name,
                     with_commas(step.items.size() - 1));
}

std::string issue_body(const quarantine::IssueStep& step, const quarantine::Plan& plan,
                       const Storyteller& teller, std::size_t max_bytes) {
  constexpr std::string_view kFooter =
      "---\n\nflaky-detector keeps this text current, closes the issue on release from quarantine, "
      "and "
      "reopens it on a relapse. Please write in comments, not here.\n";
  std::vector<quarantine::Alert> alerts;
  std::ranges::copy_if(plan.alerts, std::back_inserter(alerts),
                       [&](const quarantine::Alert& alert) {
                         return std::ranges::any_of(step.items, [&](const quarantine::Item* item) {
                           return item->entry.id == alert.entry.id;
                         });
                       });
  std::string out = owners_line(step.issue.ledger.mentioned) + teller.alarm(alerts);
  const std::size_t room = max_bytes - std::min(max_bytes, out.size() + kFooter.size());
  if (step.items.size() == 1) {
    out += teller.section(*step.items.front());
  } else if (teller.evidence.group_of(step.items.front()->test) != nullptr) {
    out += teller.group(step.items, room);
  } else {
    out += teller.table(step.items, room);
  }
  return truncate(out + std::string{kFooter}, max_bytes);
}

std::string issue_closing_note() {
  return "\n\n**Closed:** these tests were released from quarantine, stopped flaking before they "
         "entered it, or no longer exist.\n";
}

}  // namespace flaky::render
