#include "app/assess.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "app/experiments/results.hpp"
#include "app/identities.hpp"
#include "app/note_taker.hpp"
#include "app/option_keys.hpp"
#include "diagnose/findings.hpp"
#include "history/cells.hpp"
#include "history/merge.hpp"
#include "history/renames.hpp"
#include "history/run_links.hpp"
#include "judge/executions.hpp"
#include "judge/judge.hpp"
#include "judge/subject.hpp"
#include "model/change_kind.hpp"
#include "model/package.hpp"
#include "quarantine/renamed_entries.hpp"
#include "source/diff_change.hpp"
#include "support/error.hpp"

namespace flaky::app {
namespace {

History with_current_run(History past, const std::optional<judge::CurrentRun>& current) {
  if (!current || !current->trusted) return past;
  std::vector<History> parts;
  parts.push_back(std::move(past));
  parts.push_back(current->runs);
  std::erase_if(parts.back().runs, std::mem_fn(&Run::is_empty));
  return history::merge(std::move(parts));
}

/// A report with no time of its own is the newest run all the same.
void date_current_run(judge::CurrentRun& current, const History& past) {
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

void settle_identities(Assessment& assessment, const quarantine::List& list, Findings& findings) {
  std::optional<judge::CurrentRun>& current = assessment.current;
  history::Identities identities = history::settle_identities(
      assessment.past, current ? &current->runs : nullptr,
      {.default_branch = default_branch_of(assessment.past, assessment.policy),
       .believe_current = current && current->trusted,
       .is_preferred = [&](std::string_view id) { return list.find(id) != nullptr; }});
  findings.renames = std::move(identities.renames);
  if (!identities.unsteady.empty()) {
    findings.warnings.push_back(
        {.message = "Some tests' names change from run to run, so their history is lost: " +
                    identities.unsteady + ". Give each row of parameters a fixed name."});
  }
  if (!current) return;
  if (assessment.tree != nullptr) {
    std::set<std::string_view> names;
    history::follow_renamed_files(assessment.past, current->runs, [&](std::string_view name) {
      if (names.empty()) {
        for (const std::string& path : assessment.tree->paths()) names.insert(file_name_of(path));
      }
      return names.contains(name);
    });
  }
  if (!current->reruns) return;
  for (BlamedFailure& failure : current->reruns->failures) {
    const auto changed = identities.current_ids.find(failure.test);
    if (changed != identities.current_ids.end()) failure.test = changed->second;
  }
}

/// The tests of the run whose history may be a namesake's.
std::set<std::string_view> unclear_tests(const History& current) {
  std::set<std::string_view> ids;
  for (const Test& test : current.tests) {
    if (test.package == kUnclearPackage) ids.insert(test.id);
  }
  return ids;
}

void warn_of_unclear_tests(const History& history, Findings& findings) {
  const std::set<std::string_view> unclear = unclear_tests(history);
  if (unclear.empty()) return;
  findings.warnings.push_back(
      {.message =
           "Several packages have " + std::string{*unclear.begin()} +
           ", and its report does not tell which one ran it, so its history excuses nothing. "
           "Write each package's report into its folder, or name the report after it."});
}

/// Only a pass on the same code can excuse these.
void doubt_unclear_tests(const std::set<std::string_view>& unclear, judge::RunFacts& facts) {
  for (BlamedFailure& failure : facts.failures) {
    if (!unclear.contains(failure.test) || !failure.attempts.empty() ||
        failure.blame == Blame::mass)
      continue;
    failure.blame = Blame::new_failure;
    failure.ground = BlameGround::too_little_history;
    failure.rate = {};
    failure.count = 0;
    failure.evidence.clear();
  }
}

Triage triage_run(const judge::Records& records, const Assessment& assessment,
                  const quarantine::List& list, source::TestPlaces& places) {
  const History& current = assessment.current->runs;
  source::DiffChange change{assessment.changes, places, current.tests};
  judge::RunFacts facts = judge::gather_facts(records, *assessment.current, change);
  const std::set<std::string_view> unclear = unclear_tests(current);
  doubt_unclear_tests(unclear, facts);
  if (!facts.failures.empty() && !facts.observed.one_shard)
    facts.observed.unreported_files = change.unreported_files();
  judge::GateRules rules{.fail_on = assessment.fail_on};
  for (const auto& [id, entry] : list.tests) {
    if (!unclear.contains(id) && !assessment.list_is_the_changes)
      rules.quarantined[id] = {entry.variants, entry.signatures};
  }
  Triage triage = judge::triage_of(std::move(facts), rules);
  for (const Run& run : current.runs) {
    triage.tests_run += run.ran.size();
    triage.retried += static_cast<std::uint32_t>(
        std::ranges::count(run.incidents, Outcome::passed, &Incident::outcome));
  }
  triage.on_base_branch = std::ranges::any_of(current.runs, [&](const Run& run) {
    return !is_proposed(run.info) && run.info.branch == records.runs.default_branch;
  });
  // Those that we ran again are told of as failures.
  for (const BlamedFailure& failure : triage.failures) {
    const bool recorded_as_retry = failure.blame == Blame::flaky && !failure.attempts.empty() &&
                                   !failure.attempts.front().passed;
    triage.retried -= recorded_as_retry && triage.retried > 0 ? 1 : 0;
  }
  for (BlamedFailure& failure : triage.failures)
    failure.quarantined =
        list.find(failure.test) != nullptr || list.find(failure.function) != nullptr;
  return triage;
}

bool excuses_vitest_unseen(const judge::CurrentRun& current, const Triage& triage) {
  return !current.reruns && triage.gate && triage.gate->passed() && !triage.failures.empty() &&
         std::ranges::count(current.runs.tests, Runner::vitest, &Test::runner) > 0;
}

void note_gate(const Triage& triage, const History& current, History& history) {
  const NamedColumns note = gate_note(triage);
  for (Run& run : history.runs) {
    const auto is_it = [&](const Run& own) { return judge::is_same_run(own.info, run.info); };
    if (std::ranges::any_of(current.runs, is_it)) history::join_cells(history, run.named, note);
  }
}

}  // namespace

OptionList gate_options() {
  return {
      {opt::kFailOn, "GATE", "never",
       "Fail unless every failure of the current run is a known flake, the base's or quarantined; "
       "or unless it is quarantined.",
       opt::kFailOn.words()},
      {opt::kTestOutcome, "OUTCOME", "",
       "The test step's own outcome, which the gate checks the reports against.",
       opt::kTestOutcome.words()},
  };
}

quarantine::List list_or_warning(const std::optional<std::string>& text,
                                 std::vector<Warning>& warnings) {
  try {
    return text ? quarantine::parse_list(*text) : quarantine::List{};
  } catch (const Error& error) {
    warnings.push_back({std::string{quarantine::kListPath}, error.what()});
    return {};
  }
}

NamedColumns gate_note(const Triage& triage) {
  if (!triage.gate || triage.failures.empty()) return {};
  return {{run_column::kGate,
           {Cell{.value = triage.gate->passed() ? run_column::kGateGreen : run_column::kGateRed}}}};
}

Findings assess(Assessment assessment) {
  Findings findings{.min_flips = assessment.policy.min_flips,
                    .window_days = assessment.policy.window_days,
                    .warnings = std::move(assessment.warnings)};
  const quarantine::List written = list_or_warning(assessment.quarantine_list, findings.warnings);
  if (assessment.current) date_current_run(*assessment.current, assessment.past);
  settle_identities(assessment, written, findings);
  findings.history = with_current_run(std::move(assessment.past), assessment.current);
  const quarantine::List list = quarantine::follow_renames(written, findings).list;
  assessment.policy.released.merge(list.release_dates());
  warn_of_unclear_tests(assessment.current ? assessment.current->runs : findings.history, findings);
  judge::count_executions(findings.history);
  history::link_earlier_attempts(findings.history);

  const judge::Records records{findings.history, assessment.policy};
  source::TestPlaces places{assessment.tree, assessment.tests_root};
  if (assessment.current) {
    findings.current = triage_run(records, assessment, list, places);
    note_gate(*findings.current, assessment.current->runs, findings.history);
  }
  findings.judgement = judge::judge(records);
  findings.released = assessment.policy.released;
  NoteTaker notes{findings, assessment, list, places};
  notes.note_tests();
  add_experiments(assessment.own_experiments, findings);
  notes.note_commands();
  if (findings.current) notes.note_current_run();
  if (findings.current && excuses_vitest_unseen(*assessment.current, *findings.current)) {
    findings.notices.emplace_back(
        "Vitest's reports leave out unhandled errors, so an excused failure can hide one. "
        "`flaky-detector run` sees them.");
  }
  diagnose::add_diagnoses(findings, assessment.tree, places.locator(), assessment.cause_rules,
                          assessment.most_diagnosed);
  cite_experiments(findings);
  return findings;
}

}  // namespace flaky::app
