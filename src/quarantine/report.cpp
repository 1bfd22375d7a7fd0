#include "quarantine/report.hpp"

#include <algorithm>

#include "quarantine/outlook.hpp"
#include "quarantine/source_facts.hpp"

namespace flaky::quarantine {
namespace {

std::optional<std::string> marker_text(const Entry& entry) {
  if (entry.marker.empty()) return std::nullopt;
  return marker_of(entry).value_or(source::Marker{}).text;
}

ReportedTest reported(const Item& item, const Evidence& evidence) {
  return {.id = item.entry.id,
          .former_id = item.former_id,
          .move = item.move,
          .state = item.entry.state,
          .state_date = item.entry.state_date,
          .variants = item.entry.variants,
          .owner = item.entry.owner,
          .relapsed = item.entry.relapses > 0,
          .marker = marker_text(item.entry),
          .file = item.file,
          .line = item.line,
          .reason = item.reason,
          .source_changed = item.source_changed,
          .marker_lost = item.marker_lost,
          .carried = item.carried,
          .streak = item.streak,
          .proof = item.proof,
          .flakes = item.flakes,
          .trial_due = item.trial_due,
          .test = item.test,
          .verdict = evidence.verdict_of(item.test),
          .cost_days = evidence.findings().window_days,
          .group = evidence.group_of(item.test),
          .notes = evidence.notes_of(item.test),
          .retry = retry_outlook(evidence, item.test)};
}

ReportedAlert reported(const Alert& alert) {
  return {alert.kind, alert.entry.id, alert.entry.date, alert.error};
}

}  // namespace

Report report_of(const Plan& plan, const Evidence& evidence) {
  Report report{.history = &evidence.history(),
                .left_out = plan.left_out,
                .notes = {plan.notes.begin(), plan.notes.end()},
                .edits_files = !plan.edits.empty()};
  for (const Item& item : plan.items) report.tests.push_back(reported(item, evidence));
  for (const Alert& alert : plan.alerts) report.alerts.push_back(reported(alert));
  return report;
}

Report report_of(const std::vector<const Item*>& items, const Plan& plan,
                 const Evidence& evidence) {
  Report report{.history = &evidence.history()};
  for (const Item* item : items) report.tests.push_back(reported(*item, evidence));
  for (const Alert& alert : plan.alerts) {
    if (std::ranges::count(report.tests, alert.entry.id, &ReportedTest::id) > 0)
      report.alerts.push_back(reported(alert));
  }
  return report;
}

}  // namespace flaky::quarantine
