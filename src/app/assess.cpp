#include "app/assess.hpp"

#include <algorithm>

#include "app/diagnosis/causes.hpp"
#include "app/test_places.hpp"
#include "app/triage.hpp"
#include "history/merge.hpp"
#include "judge/blame.hpp"
#include "judge/judge.hpp"
#include "quarantine/list.hpp"
#include "source/codeowners.hpp"
#include "support/error.hpp"

namespace flaky::app {
namespace {

/// A damaged list excuses nothing, and stops nothing.
quarantine::List list_or_warning(const std::optional<std::string>& text,
                                 std::vector<Warning>& warnings) {
  try {
    return text ? quarantine::parse_list(*text) : quarantine::List{};
  } catch (const Error& error) {
    warnings.push_back({std::string{quarantine::kListPath}, error.what()});
    return {};
  }
}

History with_current_run(History past, const std::optional<CurrentRun>& current) {
  if (!current || !current->trusted) return past;
  std::vector<History> parts;
  parts.push_back(std::move(past));
  parts.push_back(current->runs);
  std::erase_if(parts.back().runs,
                [](const Run& run) { return run.ran.empty() && run.skipped.empty(); });
  return history::merge(std::move(parts));
}

/// A report with no time of its own is the newest run all the same.
void date_current_run(CurrentRun& current, const History& past) {
  if (past.runs.empty()) return;
  for (Run& run : current.runs.runs) {
    const auto is_known = [&](const Run& other) {
      return judge::is_same_run(other.info, run.info);
    };
    if (run.info.time_source != TimeSource::name_order || std::ranges::any_of(past.runs, is_known))
      continue;
    if (past.runs.back().info.time_source == TimeSource::name_order) continue;
    run.info.time_source = TimeSource::report;
    run.info.started_at = past.runs.back().info.started_at + Timestamp::duration{1};
  }
}

judge::GateRules gate_rules(const Assessment& assessment, const quarantine::List& list) {
  const CurrentRun& current = *assessment.current;
  judge::GateRules rules{.fail_on = assessment.fail_on};
  rules.base_excuses = std::ranges::all_of(
      current.runs.runs, [](const Run& run) { return judge::is_proposed(run.info); });
  for (const auto& [id, entry] : list.tests)
    rules.quarantined[id] = {entry.variants, entry.signatures};
  if (assessment.history_unreadable)
    rules.blind_spots.emplace_back("The history could not be read, so no failure is excused.");
  if (current.changes_unknown)
    rules.blind_spots.emplace_back(
        "The files that this change edits could not be listed, so no failure is excused.");
  return rules;
}

void add_notes(Findings& findings, const quarantine::List& list, source::SourceTree* tree,
               TestPlaces& places) {
  std::optional<source::CodeOwners> owners;
  for (const Verdict& verdict : findings.judgement.verdicts) {
    const Test& test = findings.history.tests[verdict.test];
    const quarantine::Entry* entry = list.find(test.id);
    if (verdict.status == Status::healthy && entry == nullptr) continue;
    if (!owners) owners = tree != nullptr ? source::CodeOwners::read(*tree) : source::CodeOwners{};
    const Place place = places.find(test);
    findings.notes[verdict.test] = {
        .file = place.file,
        .line = place.line,
        .owners = owners->owners_of(place.file),
        .quarantine = entry != nullptr ? quarantine::describe(*entry) : ""};
  }
}

}  // namespace

OptionList gate_options() {
  return {
      {"fail-on",
       "GATE",
       "never",
       "Fail unless every failure of the current run is a known flake or the base's, or is "
       "quarantined.",
       {"never", "new-failures", "unquarantined"}},
      {"test-outcome",
       "OUTCOME",
       "",
       "The test step's own outcome, which the gate checks the reports against.",
       {"success", "failure", "cancelled", "skipped"}},
  };
}

judge::FailOn read_fail_on(const Options& options) {
  const std::string gate = options.text("fail-on");
  if (gate == "never") return judge::FailOn::never;
  return gate == "new-failures" ? judge::FailOn::new_failures : judge::FailOn::unquarantined;
}

judge::TestOutcome read_test_outcome(const Options& options) {
  const std::string outcome = options.text("test-outcome");
  if (outcome == "success") return judge::TestOutcome::success;
  if (outcome == "failure") return judge::TestOutcome::failure;
  if (outcome == "cancelled") return judge::TestOutcome::cancelled;
  return outcome == "skipped" ? judge::TestOutcome::skipped : judge::TestOutcome::unknown;
}

Findings assess(Assessment assessment) {
  Findings findings{.min_flips = assessment.policy.min_flips,
                    .window_days = assessment.policy.window_days,
                    .warnings = std::move(assessment.warnings)};
  const quarantine::List list = list_or_warning(assessment.quarantine_list, findings.warnings);
  assessment.policy.released.merge(list.release_dates());
  if (assessment.current) date_current_run(*assessment.current, assessment.past);
  findings.history = with_current_run(std::move(assessment.past), assessment.current);

  const judge::Records records{findings.history, assessment.policy};
  findings.judgement = judge::judge(records);
  TestPlaces places{assessment.tree, assessment.tests_root};
  add_notes(findings, list, assessment.tree, places);
  if (assessment.current) {
    Triage& triage = findings.current.emplace(triage_run(records, *assessment.current, places));
    for (BlamedFailure& failure : triage.failures) {
      failure.quarantined = list.find(failure.test) != nullptr;
    }
    if (assessment.fail_on != judge::FailOn::never) {
      triage.gate = judge::decide_gate(triage, gate_rules(assessment, list));
    }
  }
  add_diagnoses(findings, assessment.tree, places.locator(), assessment.cause_rules,
                assessment.most_diagnosed);
  return findings;
}

}  // namespace flaky::app
