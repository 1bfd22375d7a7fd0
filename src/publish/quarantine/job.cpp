#include "publish/quarantine/job.hpp"

#include <fmt/format.h>

#include <array>
#include <chrono>
#include <limits>

#include "crypto/crypto.hpp"
#include "render/phrases.hpp"
#include "render/quarantine/texts.hpp"
#include "support/diff.hpp"
#include "support/text.hpp"

namespace flaky::publish {
namespace {

json::object change_json(const quarantine::ReportedTest& test) {
  json::object out{{"id", test.id}, {"change", name_of(test.move)}};
  if (!test.former_id.empty()) out["former_id"] = test.former_id;
  if (!test.file.empty()) out.insert({{"file", test.file}, {"line", test.line}});
  const bool leaves = test.move == quarantine::Move::release || test.move == quarantine::Move::drop;
  if (test.marker && !test.marker->empty() && !leaves) out["marker"] = *test.marker;
  if (test.move == quarantine::Move::add) {
    out["retry_helps"] = name_of(test.retry.answer);
    if (!test.marker) out["reason"] = "Not marked: " + test.reason + ".";
  } else {
    out["reason"] = render::step_reason(test);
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

std::string applied_change(const json::value& change) {
  std::string line =
      fmt::format("  {:<8}{}\n", json_text(change, "change"), json_text(change, "id"));
  const std::string place = json_text(change, "file");
  if (const std::string marker = json_text(change, "marker");
      json_text(change, "change") == "add" && !marker.empty()) {
    line += fmt::format("          {} in {}\n", marker, place);
  }
  if (const std::string reason = json_text(change, "reason"); !reason.empty())
    line += fmt::format("          {}\n", reason);
  return clean_text(line);
}

/// Makes a plan without a pull request. Calls `finish` only if there is something to edit.
template <class Finish>
QuarantineResult plan_in(source::SourceTree& tree, const QuarantineJob& job,
                         const quarantine::PlanInputs& inputs, const Finish& finish) {
  const quarantine::List base = quarantine::read_list(tree);
  const quarantine::Evidence evidence{job.findings, job.policy, base};
  const auto plan = quarantine::make_plan(evidence, tree, base, inputs);
  const quarantine::Report report = quarantine::report_of(plan, evidence);
  QuarantineResult result = result_of(report, plan.edits);
  result.summary = kQuarantineIsCurrent;
  if (!plan.edits.empty()) finish(plan.edits, report, result);
  return result;
}

}  // namespace

QuarantineResult result_of(const quarantine::Report& report,
                           const std::vector<source::FileEdit>& edits) {
  using Kind = quarantine::AlertKind;
  QuarantineResult result;
  std::vector<std::string> warnings;
  for (const quarantine::Alert& alert : report.alerts) {
    std::string sentence = alert.id + " " + render::alert_predicate(alert);
    if (alert.kind == Kind::new_error)
      sentence += fmt::format(" {}", render::error_label(alert.error.signature));
    (alert.kind == Kind::old ? result.notices : warnings).push_back(std::move(sentence));
  }
  for (const quarantine::LeftOut& test : report.left_out) {
    if (test.why == quarantine::LeftOut::Why::turned_down) {
      result.notices.push_back(fmt::format("{}: {}.", test.id, render::why_left_out(test)));
    }
  }
  keep_first_few(warnings);
  for (std::string& warning : warnings) result.warnings.push_back({.message = std::move(warning)});
  keep_first_few(result.notices);
  if (edits.empty()) return result;

  result.notices.insert(result.notices.end(), report.notes.begin(), report.notes.end());
  result.title = render::quarantine_title(report);
  for (const source::FileEdit& edit : edits) {
    result.diff += edit.after ? unified_diff(edit.path, edit.before, *edit.after)
                              : deletion_diff(edit.path, *edit.before);
  }
  for (const quarantine::ReportedTest& test : report.tests) {
    if (test.move != quarantine::Move::stay) result.changes.push_back(change_json(test));
  }
  return result;
}

std::string quarantine_text(const QuarantineResult& result) {
  std::string out = result.summary + "\n";
  if (result.done == QuarantineResult::Done::applied) {
    for (const json::value& change : result.changes) out += applied_change(change);
  }
  if (result.done != QuarantineResult::Done::previewed || result.body.empty()) return out;
  out += fmt::format("\n{}\nPull request: {}\n\n", result.diff, result.title);
  // Indent the body, so that `git apply` on the whole output ignores any suggested fix in it.
  for (const auto line : split(trim(result.body), '\n')) {
    out += fmt::format("{}{}\n", line.empty() ? "" : "  ", line);
  }
  return out;
}

json::object quarantine_json(const QuarantineResult& result) {
  constexpr std::array names{"nothing", "previewed", "applied", "opened",
                             "updated", "unchanged", "closed"};
  json::object out{{"done", names.at(static_cast<std::size_t>(result.done))},
                   {"summary", result.summary}};
  out["changes"] = result.changes;
  json::array& warnings = out["warnings"].emplace_array();
  for (const Warning& warning : result.warnings) warnings.emplace_back(warning.message);
  out["notices"] = json::value_from(result.notices);
  if (!result.url.empty()) out["url"] = result.url;
  if (!result.body.empty()) out.insert({{"title", result.title}, {"body", result.body}});
  if (contains(clean_text(result.diff),
               "\uFFFD")) {  // JSON can hold only UTF-8.
    out["diff_base64"] = base64_encode(result.diff);
  } else if (!result.diff.empty()) {
    out["diff"] = result.diff;
  }
  return out;
}

quarantine::PlanInputs plan_inputs_of(const QuarantineJob& job) {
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

QuarantineResult preview_quarantine(const QuarantineJob& job, source::SourceTree& tree) {
  const auto inputs = plan_inputs_of(job);
  return plan_in(tree, job, inputs, [&](const auto& edits, const auto& report, auto& result) {
    result.done = QuarantineResult::Done::previewed;
    result.summary = fmt::format("Dry run: the pull request would change {}. Nothing was written.",
                                 count_of(edits.size(), "file"));
    result.body = render::pull_request_body(report, {.history_complete = inputs.history_complete});
  });
}

QuarantineResult apply_quarantine(const QuarantineJob& job, const fs::path& repo_root) {
  source::LocalTree tree{repo_root};
  auto inputs = plan_inputs_of(job);
  inputs.rules.max_additions = std::numeric_limits<std::size_t>::max();
  return plan_in(tree, job, inputs, [&](const auto& edits, const auto&, auto& result) {
    tree.apply(edits);
    result.done = QuarantineResult::Done::applied;
    result.summary = fmt::format("{}: changed {} in the working tree.", result.title,
                                 count_of(edits.size(), "file"));
  });
}

}  // namespace flaky::publish
