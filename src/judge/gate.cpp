#include "judge/gate.hpp"

#include <algorithm>
#include <optional>
#include <set>

namespace flaky::judge {
namespace {

using Why = objection::UnexcusedFailures::Why;

bool holds(const std::vector<std::string>& list, const std::string& item) {
  return std::ranges::find(list, item) != list.end();
}

void doubt_the_reports(const RunFacts& facts, std::vector<Objection>& doubts) {
  if (facts.observed.unreadable_reports > 0) {
    doubts.emplace_back(objection::UnreadableReports{facts.observed.unreadable_reports});
    return;
  }
  if (facts.variants.empty()) doubts.emplace_back(objection::NoReport{});
  for (const VariantFacts& run : facts.variants) {
    if (run.damaged) {
      doubts.emplace_back(objection::DamagedReport{run.variant});
    } else if (run.tests_run == 0 && !facts.observed.one_shard) {
      doubts.emplace_back(objection::NoTestRan{run.variant});
    }
  }
}

void doubt_the_step(const RunFacts& facts, std::vector<Objection>& doubts) {
  const TestOutcome outcome = facts.observed.test_outcome;
  // If the test step succeeded, it was not cut short, so the change removed the missing tests. That
  // says nothing about another shard whose report never came.
  const bool is_whole = outcome == TestOutcome::success && facts.failures.empty();
  for (const VariantFacts& run : facts.variants) {
    if (run.missing && (!is_whole || run.lacks_a_shard)) doubts.emplace_back(*run.missing);
    if (run.stale && !is_whole) doubts.emplace_back(objection::StaleReport{run.variant});
  }
  for (const std::string& variant : facts.missing_variants)
    doubts.emplace_back(objection::MissingVariant{variant});
  if (outcome == TestOutcome::cancelled) doubts.emplace_back(objection::StepCancelled{});
  if (outcome == TestOutcome::skipped) doubts.emplace_back(objection::StepSkipped{});
  if (outcome == TestOutcome::failure && facts.failures.empty())
    doubts.emplace_back(objection::UnexplainedStepFailure{});
}

const Excuse* excuse_for(const JudgedFailure& failure, const GateRules& rules) {
  if (failure.history.ambiguous) return nullptr;
  auto entry = rules.quarantined.find(failure.test);
  if (entry == rules.quarantined.end() && !failure.function.empty())
    entry = rules.quarantined.find(failure.function);
  return entry != rules.quarantined.end() ? &entry->second : nullptr;
}

std::optional<Why> why_not_covered(const JudgedFailure& failure, const Excuse& excuse) {
  if (!excuse.variants.empty() && !holds(excuse.variants, failure.variant))
    return Why::quarantined_elsewhere;
  const bool was_run_again = !failure.attempts.log.empty();
  if (was_run_again) {  // Our re-runs outweigh what the history suggests.
    if (failure.blame() != Blame::flaky) return Why::quarantined_but_not_flaking;
  } else if (failure.history.edited) {
    return Why::quarantined_but_edited;
  } else if (failure.history.persistent || failure.history.flakes_together > 0) {
    return Why::quarantined_but_persistent;
  } else if (failure.history.difference) {
    return Why::quarantined_for_another_error;
  }
  if (excuse.signatures.empty()) {
    const bool is_known =
        !failure.history.seen_as.empty() && failure.verdict.ground != BlameGround::no_error;
    if (failure.blame() == Blame::flaky || is_known) return std::nullopt;
    return failure.history.rate.failures > 0 ? Why::quarantined_for_another_error
                                             : Why::quarantined_for_no_error;
  }
  const auto is_listed = [&](const std::string& one) { return holds(excuse.signatures, one); };
  if (is_listed(failure.signature) || std::ranges::any_of(failure.history.seen_as, is_listed))
    return std::nullopt;
  return Why::quarantined_for_another_error;
}

std::optional<Why> why_unexcused(const JudgedFailure& failure, const RunFacts& facts,
                                 const GateRules& rules) {
  if (failure.blame() == Blame::mass) return Why::mass_failure;
  // A Go function that failed only through its subtests needs no excuse, since each subtest is
  // judged.
  if (failure.through_subtests && (failure.attempts.log.empty() || failure.blame() == Blame::flaky))
    return std::nullopt;
  const Excuse* excuse = excuse_for(failure, rules);
  const auto uncovered =
      excuse != nullptr ? why_not_covered(failure, *excuse) : Why::not_quarantined;
  if (!uncovered || rules.fail_on == FailOn::unquarantined) return uncovered;
  if (failure.blame() == Blame::base && !facts.proposed) return Why::base_without_proposal;
  if (failure.blame() != Blame::new_failure) return std::nullopt;
  if (uncovered == Why::quarantined_for_no_error) return uncovered;
  if (!failure.verdict.cannot_tell()) return Why::new_failure;
  return failure.attempts.log.empty() ? Why::cannot_tell : Why::not_proved;
}

void doubt_the_runner(const RunFacts& facts, const GateRules& rules,
                      std::vector<Objection>& doubts) {
  const RunnerFacts& runner = *facts.runner;
  if (runner.fault) {
    doubts.emplace_back(*runner.fault);
    return;
  }
  for (const VariantFacts& run : facts.variants) {
    if (run.tests_run == 0 && !facts.observed.one_shard)
      doubts.emplace_back(objection::NoTestRan{run.variant});
  }
  if (runner.too_many) doubts.emplace_back(*runner.too_many);
  // If some failure stays red anyway, this objection would only be noise.
  const auto excusable = [&](const JudgedFailure& failure) {
    return failure.blame() == Blame::flaky ||
           (failure.blame() == Blame::base && !why_unexcused(failure, facts, rules));
  };
  if (!runner.ran_to_the_end && std::ranges::all_of(facts.failures, excusable))
    doubts.emplace_back(objection::NeverRanToTheEnd{});
}

void object_to_failures(const RunFacts& facts, const GateRules& rules, GateResult& result) {
  std::map<Why, std::vector<std::string>> unexcused;
  std::set<std::string_view> red;
  for (const JudgedFailure& failure : facts.failures) {
    const auto why = why_unexcused(failure, facts, rules);
    result.excused.push_back(!why);
    if (!why) continue;
    unexcused[*why].push_back(failure.test);
    red.insert(failure.test);
  }
  for (std::size_t at = 0; at < facts.failures.size(); ++at) {
    if (!facts.failures[at].through_subtests) continue;
    const std::string start = facts.failures[at].test + "/";
    const auto subtest = red.lower_bound(start);
    if (subtest == red.end() || !subtest->starts_with(start)) continue;
    result.excused[at] = false;
    for (auto& [why, tests] : unexcused) std::erase(tests, facts.failures[at].test);
  }
  std::erase_if(unexcused, [](const auto& entry) { return entry.second.empty(); });
  for (auto& [why, tests] : unexcused)
    result.objections.emplace_back(objection::UnexcusedFailures{why, std::move(tests)});
}

/// Objects where missing information makes an excuse unsafe. For example, a job that dies leaves no
/// report, and a flake elsewhere must not be taken for the reason that the tests failed.
void object_to_excusing(const RunFacts& facts, std::vector<Objection>& objections) {
  const Observations& observed = facts.observed;
  if (observed.history_unread) objections.emplace_back(objection::UnreadHistory{});
  if (observed.changes_unknown) objections.emplace_back(objection::UnknownChanges{});
  if (observed.quarantine_list_unread) objections.emplace_back(objection::UnreadQuarantineList{});
  if (observed.settings_unusable) objections.emplace_back(objection::UnusableSettings{});
  for (const std::string& file : observed.missing_reports)
    objections.emplace_back(objection::MissingReport{file});
  for (const std::string& file : observed.unreported_files)
    objections.emplace_back(objection::UnreportedFile{file});
}

/// Reasons to think that the reported failures are not all that went wrong. These are shown even if
/// there is no gate.
std::vector<Objection> find_doubts(const RunFacts& facts, const GateRules& rules) {
  std::vector<Objection> doubts;
  if (facts.runner) {
    doubt_the_runner(facts, rules, doubts);
  } else {
    doubt_the_reports(facts, doubts);
    doubt_the_step(facts, doubts);
  }
  return doubts;
}

}  // namespace

GateResult decide_gate(const RunFacts& facts, const GateRules& rules) {
  GateResult result{find_doubts(facts, rules)};
  object_to_failures(facts, rules, result);
  const std::size_t before = result.objections.size();
  if (!facts.failures.empty()) object_to_excusing(facts, result.objections);
  if (result.objections.size() > before) result.excused.assign(facts.failures.size(), false);
  if (facts.observed.reports_may_be_anothers)
    result.objections.emplace_back(objection::ReportsOfAnotherJob{});
  return result;
}

Triage triage_of(RunFacts facts, const GateRules& rules) {
  Triage triage{.doubts = find_doubts(facts, rules)};
  if (rules.fail_on != FailOn::never) triage.gate = decide_gate(facts, rules);
  triage.passed_without_report = facts.runner && !facts.runner->fault && facts.variants.empty();
  triage.command_failed = facts.runner && facts.runner->fault && facts.runner->fault->rerun == 0 &&
                          facts.runner->fault->kind != objection::RoundFault::Kind::interrupted;
  triage.command_ignores_failures = facts.runner && facts.runner->ignores_failures;
  triage.failures = std::move(facts.failures);
  for (std::size_t at = 0; triage.gate && at < triage.failures.size(); ++at)
    triage.failures[at].excused = triage.gate->excused[at];
  return triage;
}

}  // namespace flaky::judge
