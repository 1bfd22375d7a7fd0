#include "judge/gate.hpp"

#include <algorithm>
#include <optional>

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
  // A step that says it succeeded was not cut short: the change removed those tests.
  if (outcome == TestOutcome::success && facts.failures.empty()) return;
  for (const VariantFacts& run : facts.variants) {
    if (run.missing_tests > 0)
      doubts.emplace_back(objection::MissingTests{run.variant, run.missing_tests, run.usual_tests});
  }
  if (outcome == TestOutcome::cancelled) doubts.emplace_back(objection::StepCancelled{});
  if (outcome == TestOutcome::skipped) doubts.emplace_back(objection::StepSkipped{});
  if (outcome == TestOutcome::failure && facts.failures.empty())
    doubts.emplace_back(objection::UnexplainedStepFailure{});
}

void doubt_the_runner(const RunFacts& facts, std::vector<Objection>& doubts) {
  const RunnerFacts& runner = *facts.runner;
  if (runner.fault) {
    doubts.emplace_back(*runner.fault);
    return;
  }
  for (const VariantFacts& run : facts.variants) {
    if (run.tests_run == 0 && !facts.observed.one_shard)
      doubts.emplace_back(objection::NoTestRan{run.variant});
  }
  if (facts.variants.empty()) doubts.emplace_back(objection::NoReport{});
  if (runner.too_many) doubts.emplace_back(*runner.too_many);
  // Beside a failure that stays red, this would only be noise.
  const auto excusable = [](const BlamedFailure& failure) {
    return failure.blame == Blame::flaky || failure.blame == Blame::base;
  };
  if (!runner.ran_to_the_end && std::ranges::all_of(facts.failures, excusable))
    doubts.emplace_back(objection::NeverRanToTheEnd{});
}

std::optional<Why> why_not_quarantined(const BlamedFailure& failure, const GateRules& rules) {
  const auto entry = rules.quarantined.find(failure.test);
  if (entry == rules.quarantined.end()) return Why::not_quarantined;
  const Excuse& excuse = entry->second;
  if (!excuse.variants.empty() && !holds(excuse.variants, failure.variant))
    return Why::quarantined_elsewhere;
  if (!failure.attempts.empty()) {  // What was seen counts for more than what the history suggests.
    if (failure.blame != Blame::flaky) return Why::quarantined_but_not_flaking;
  } else if (failure.edited) {
    return Why::quarantined_but_edited;
  } else if (failure.persistent) {
    return Why::quarantined_but_persistent;
  }
  const bool known_error = excuse.signatures.empty() ? failure.blame == Blame::flaky
                                                     : holds(excuse.signatures, failure.signature);
  if (!known_error) return Why::quarantined_for_another_error;
  return std::nullopt;
}

std::optional<Why> why_unexcused(const BlamedFailure& failure, const RunFacts& facts,
                                 const GateRules& rules) {
  if (failure.blame == Blame::mass) return Why::mass_failure;
  if (rules.fail_on == FailOn::unquarantined) return why_not_quarantined(failure, rules);
  if (failure.blame == Blame::new_failure) return Why::new_failure;
  if (failure.blame == Blame::base && !facts.proposed) return Why::base_without_proposal;
  return std::nullopt;
}

void object_to_failures(const RunFacts& facts, const GateRules& rules,
                        std::vector<Objection>& objections) {
  std::map<Why, std::vector<std::string>> unexcused;
  for (const BlamedFailure& failure : facts.failures) {
    if (const auto why = why_unexcused(failure, facts, rules))
      unexcused[*why].push_back(failure.test);
  }
  for (auto& [why, tests] : unexcused)
    objections.emplace_back(objection::UnexcusedFailures{why, std::move(tests)});
}

/// A job that dies leaves no report, and a flake elsewhere must not pass for why the tests failed.
void object_to_excusing(const RunFacts& facts, std::vector<Objection>& objections) {
  const Observations& observed = facts.observed;
  if (observed.history_unread) objections.emplace_back(objection::UnreadHistory{});
  if (observed.changes_unknown) objections.emplace_back(objection::UnknownChanges{});
  if (observed.quarantine_list_unread) objections.emplace_back(objection::UnreadQuarantineList{});
  for (const std::string& file : observed.missing_reports)
    objections.emplace_back(objection::MissingReport{file});
  for (const std::string& variant : facts.missing_variants)
    objections.emplace_back(objection::MissingVariant{variant});
}

}  // namespace

std::vector<Objection> find_doubts(const RunFacts& facts) {
  std::vector<Objection> doubts;
  if (facts.runner) {
    doubt_the_runner(facts, doubts);
  } else {
    doubt_the_reports(facts, doubts);
    doubt_the_step(facts, doubts);
  }
  return doubts;
}

GateResult decide_gate(const RunFacts& facts, const GateRules& rules) {
  GateResult result{find_doubts(facts)};
  object_to_failures(facts, rules, result.objections);
  if (!facts.failures.empty()) object_to_excusing(facts, result.objections);
  if (facts.observed.reports_may_be_anothers)
    result.objections.emplace_back(objection::ReportsOfAnotherJob{});
  return result;
}

}  // namespace flaky::judge
