#include "app/quarantine/outcome.hpp"

#include <fmt/format.h>

#include "quarantine/source_facts.hpp"
#include "render/phrases.hpp"
#include "render/quarantine/wording.hpp"
#include "support/diff.hpp"
#include "support/text.hpp"

namespace flaky::app {
namespace {

json::object change_json(const quarantine::Item& item, const quarantine::Evidence& evidence) {
  json::object out{{"id", item.entry.id}, {"change", name_of(item.move)}};
  if (!item.file.empty()) out.insert({{"file", item.file}, {"line", item.line}});
  if (const auto marker = quarantine::marker_of(item.entry); marker && !item.leaves())
    out["marker"] = marker->text;
  if (item.move == quarantine::Move::add) {
    out["retry_helps"] = render::name_of(quarantine::retry_outlook(evidence, item.test).answer);
    if (item.entry.marker.empty()) out["reason"] = "Not marked: " + item.reason + ".";
  } else {
    out["reason"] = render::step_reason(item);
  }
  return out;
}

void keep_first_few(std::vector<std::string>& sentences) {
  constexpr std::size_t kMostSentences = 10;
  if (sentences.size() <= kMostSentences) return;
  const std::size_t rest = sentences.size() - kMostSentences + 1;
  sentences.resize(kMostSentences - 1);
  sentences.push_back(fmt::format("The quarantine has {} more like these.", with_commas(rest)));
}

}  // namespace

quarantine::Circumstances circumstances_of(const QuarantineJob& job) {
  const std::vector<Run>& runs = job.findings.history.runs;
  const bool dated = !runs.empty() && runs.back().info.time_source != TimeSource::name_order;
  // The list keeps times to the second.
  return {.rules = job.settings.rules,
          .tests_root = job.settings.tests_root,
          .today = std::chrono::floor<std::chrono::seconds>(
              dated ? job.findings.judgement.window_end : job.now),
          .now = job.now,
          .history_complete = job.history_complete && !runs.empty()};
}

QuarantineResult result_of(const quarantine::Plan& plan, const quarantine::Evidence& evidence) {
  using Kind = quarantine::Alert::Kind;
  QuarantineResult result;
  for (const quarantine::Alert& alert : plan.alerts) {
    std::string sentence = alert.entry.id + " " + render::alert_predicate(alert);
    if (alert.kind == Kind::new_error)
      sentence += fmt::format(" {}", render::error_label(alert.error.signature));
    (alert.kind == Kind::old ? result.notices : result.warnings).push_back(std::move(sentence));
  }
  for (const quarantine::LeftOut& test : plan.left_out) {
    if (test.why == quarantine::LeftOut::Why::turned_down) {
      result.notices.push_back(fmt::format("{}: {}.", test.id, render::why_left_out(test)));
    }
  }
  keep_first_few(result.warnings);
  keep_first_few(result.notices);
  if (plan.edits.empty()) return result;

  result.notices.insert(result.notices.end(), plan.notes.begin(), plan.notes.end());
  result.title = render::quarantine_title(plan);
  for (const source::FileEdit& edit : plan.edits) {
    result.diff += edit.after ? unified_diff(edit.path, edit.before, *edit.after)
                              : deletion_diff(edit.path, *edit.before);
  }
  for (const quarantine::Item& item : plan.items) {
    if (item.move != quarantine::Move::stay) result.changes.push_back(change_json(item, evidence));
  }
  return result;
}

}  // namespace flaky::app
