#include "pipeline/assess.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <set>

#include "diagnose/findings.hpp"
#include "history/cells.hpp"
#include "history/experiment_notes.hpp"
#include "history/merge.hpp"
#include "history/origin.hpp"
#include "judge/digest.hpp"
#include "judge/executions.hpp"
#include "judge/judge.hpp"
#include "judge/subject.hpp"
#include "render/experiments.hpp"
#include "source/codeowners.hpp"
#include "source/diff_change.hpp"
#include "source/test_places.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace flaky::pipeline {
namespace {

/// If a test flakes again after a proved fix, the cause is new, so drop its old reproduction.
void forget_spent_reproductions(Findings& findings) {
  Experiments& known = findings.experiments;
  for (const Verdict& verdict : findings.judgement.verdicts) {
    if (verdict.flaked_in.empty()) continue;
    const std::string& id = findings.history.tests[verdict.test].id;
    const Timestamp flaked = findings.history.runs[verdict.flaked_in.back()].info.started_at;
    const auto [first, end] = known.checks.equal_range(id);
    const bool is_spent = std::any_of(first, end, [&](const auto& entry) {
      const Timestamp checked = entry.second.run.started_at;
      return entry.second.check.is_proved() && known.searched[id] < checked && checked < flaked;
    });
    if (!is_spent) continue;
    known.reproductions.erase(id);
    known.searched.erase(id);
  }
}

void add_experiments(const Experiments& own, Findings& findings) {
  Experiments& known = findings.experiments = history::read_experiments(findings.history);
  history::follow_renames(known, findings.renames);
  forget_spent_reproductions(findings);
  for (const auto& [id, reproduction] : own.reproductions) {
    if (reproduction.confirmed || !known.reproductions.contains(id))
      known.reproductions[id] = reproduction;
  }
  for (auto& [test, notes] : findings.notes) {
    const auto found = known.reproductions.find(findings.history.tests[test].id);
    if (found != known.reproductions.end()) notes.reproduction = found->second;
  }
}

/// Adds each confirmed reproduction to its diagnosis's evidence, first if it showed the cause.
void cite_experiments(Findings& findings) {
  for (auto& [test, notes] : findings.notes) {
    if (!notes.diagnosis || !notes.reproduction || !notes.reproduction->confirmed) continue;
    std::vector<CauseEvidence>& evidence = notes.diagnosis->evidence;
    evidence.insert(
        notes.diagnosis->shown ? evidence.begin() : evidence.end(),
        {"experiment", fmt::format("It was made to fail ({}). {}",
                                   in_backticks(render::condition_of(*notes.reproduction)),
                                   render::describe_counts(*notes.reproduction))});
  }
}

/// The constructor's arguments must outlive it.
class NoteTaker {
 public:
  NoteTaker(Findings& findings, const Project& project, const quarantine::List& list,
            source::TestPlaces& places)
      : findings_{findings}, project_{project}, list_{list}, places_{places} {}

  void note_tests();
  /// Call these two after `add_experiments`, since they use its reproductions.
  void note_commands();
  void note_current_run(const RunToJudge& subject);

 private:
  TestNotes notes_for(TestIndex index);
  std::vector<std::string> owners_of(std::string_view file);
  std::string command_for(const Test& test, bool fails_by_itself);
  void note_late_passes(const RunToJudge& subject,
                        const std::map<std::string_view, const Verdict*>& flaky);

  Findings& findings_;
  const Project& project_;
  const quarantine::List& list_;
  source::TestPlaces& places_;
  std::optional<source::CodeOwners> owners_;
};

std::vector<std::string> NoteTaker::owners_of(std::string_view file) {
  if (project_.tree == nullptr) return {};
  if (!owners_) owners_ = source::CodeOwners::read(*project_.tree);
  return owners_->owners_of(file);
}

TestNotes NoteTaker::notes_for(TestIndex index) {
  const source::Place place = places_.find(findings_.history.tests[index]);
  TestNotes notes{.file = place.file, .line = place.line, .owners = owners_of(place.file)};
  if (const auto stored = history::stored_place(findings_.history, index);
      stored && notes.owners.empty()) {
    notes.owners = stored->owners;
    if (notes.file.empty()) notes.file = stored->file;
  }
  return notes;
}

void NoteTaker::note_tests() {
  // Finding a test means parsing its file, and a few outages give most of a suite a verdict.
  constexpr std::size_t kMostHealthyPlaced = 2000;
  const bool notes_for_all = project_.notes_for_all || project_.policy.all_tests;
  std::size_t healthy = 0;
  std::map<std::string_view, const TestNotes*> of_listed;
  for (const Verdict& verdict : findings_.judgement.verdicts) {
    const quarantine::Entry* entry = list_.find(findings_.history.tests[verdict.test].id);
    if (verdict.status == Status::healthy && entry == nullptr && !notes_for_all &&
        ++healthy > kMostHealthyPlaced)
      continue;
    TestNotes& notes = findings_.notes[verdict.test] = notes_for(verdict.test);
    if (entry == nullptr) continue;
    notes.quarantine = quarantine::describe(*entry);
    of_listed[entry->id] = &notes;
  }
  for (const auto& [id, entry] : list_.tests) {
    std::vector<std::string> owners =
        of_listed.contains(id) ? of_listed[id]->owners : owners_of(entry.file);
    if (owners.empty() && !of_listed.contains(id)) {
      for (const std::string_view owner : split(entry.owner, ' ')) {
        if (!owner.empty()) owners.push_back(clean_line(owner));
      }
    }
    findings_.quarantined.push_back({id, std::move(owners), entry.date});
  }
  findings_.fixed = judge::find_fixed_tests(findings_);
  for (FixedTest& test : findings_.fixed) test.owners = notes_for(test.test).owners;
}

std::string NoteTaker::command_for(const Test& test, bool fails_by_itself) {
  const auto definition = places_.definition_of(test);
  if (fails_by_itself) {
    std::string alone = project_.commands.alone(test, definition, project_.tree);
    if (!alone.empty()) return alone;
  } else if (const auto found = findings_.experiments.reproductions.find(test.id);
             found != findings_.experiments.reproductions.end() && !found->second.command.empty()) {
    return found->second.command;
  }
  return project_.commands.search(test, definition, project_.tree);
}

void NoteTaker::note_commands() {
  for (const Verdict& verdict : findings_.judgement.verdicts) {
    if (verdict.status == Status::healthy) continue;
    findings_.notes[verdict.test].command =
        command_for(findings_.history.tests[verdict.test], verdict.status == Status::broken);
  }
}

void NoteTaker::note_current_run(const RunToJudge& subject) {
  // Finding a test means parsing its file, which is wasted on failures that nothing will show.
  constexpr std::size_t kMostPlaced = 200;
  std::map<std::string_view, const Verdict*> flaky;
  for (const Verdict& verdict : findings_.judgement.verdicts) {
    if (!verdict.flaked_in.empty()) flaky[findings_.history.tests[verdict.test].id] = &verdict;
  }
  std::multimap<std::string_view, JudgedFailure*> wanted;
  std::set<std::pair<std::string_view, bool>> mass_errors;
  for (JudgedFailure& failure : findings_.current->failures) {
    failure.notes.quarantined =
        list_.find(failure.test) != nullptr || list_.find(failure.function) != nullptr;
    const auto known = flaky.find(failure.test);
    if (known != flaky.end()) failure.notes.rate = known->second->rate;
    if (!failure.notes.command.empty()) failure.notes.command.insert(0, project_.commands.prefix);
    const bool repeats_another =
        failure.blame() == Blame::mass &&
        !mass_errors.insert({failure.signature, failure.message == failure.signature}).second;
    if (!repeats_another && wanted.size() < kMostPlaced) wanted.emplace(failure.test, &failure);
  }
  for (const Test& test : subject.current.runs.tests) {
    for (auto [next, end] = wanted.equal_range(test.id); next != end; ++next) {
      JudgedFailure& failure = *next->second;
      if (failure.notes.command.empty())
        failure.notes.command = command_for(test, execute::fails_by_itself(failure));
      if (failure.blame() == Blame::mass) continue;
      source::Place place = places_.find(test);
      failure.notes.file = std::move(place.file);
      failure.notes.line = place.line;
    }
  }
  note_late_passes(subject, flaky);
}

void NoteTaker::note_late_passes(const RunToJudge& subject,
                                 const std::map<std::string_view, const Verdict*>& flaky) {
  constexpr std::size_t kMostNamed = 20;
  Triage& triage = *findings_.current;
  const History& current = subject.current.runs;
  std::set<std::string_view> failed;
  for (const JudgedFailure& failure : triage.failures) failed.insert(failure.test);
  std::vector<std::pair<const Test*, LatePass>> all;
  for (auto& [index, message] :
       judge::find_late_passes(current, findings_.history, findings_.judgement)) {
    const Test& test = current.tests[index];
    if (failed.contains(test.id) || list_.find(test.id) != nullptr) continue;
    const auto known = flaky.find(test.id);
    LatePass late{.test = test.id, .message = std::move(message)};
    if (known != flaky.end()) {
      // Other runs may just have left the test out, so also check that the change edits it.
      late.added =
          known->second->unmerged && (subject.changes.empty() || !places_.definition_of(test) ||
                                      places_.is_edited(test, subject.changes));
      late.rate = known->second->rate;
    }
    all.emplace_back(&test, std::move(late));
  }
  std::ranges::sort(all, {}, [](const auto& one) {
    return std::pair{!one.second.added, std::string_view{one.first->id}};
  });
  all.resize(std::min(all.size(), kMostNamed));
  for (auto& [test, late] : all) {
    late.command = command_for(*test, false);
    triage.late_passes.push_back(std::move(late));
  }
}

/// Adds what the repository knows to findings that have been judged: places, owners, the
/// quarantine, experiments, commands and causes. `subject` may be null.
void add_notes(Findings& findings, const Project& project, const quarantine::List& list,
               source::TestPlaces& places, const RunToJudge* subject) {
  NoteTaker notes{findings, project, list, places};
  notes.note_tests();
  add_experiments(project.own_experiments, findings);
  notes.note_commands();
  if (subject != nullptr) notes.note_current_run(*subject);
  diagnose::add_diagnoses(findings, project.tree, places.locator(), project.cause_rules,
                          project.most_diagnosed);
  cite_experiments(findings);
}

History with_current_run(History past, const RunToJudge* subject) {
  if (subject == nullptr || !subject->current.trusted) return past;
  std::vector<History> parts;
  parts.push_back(std::move(past));
  parts.push_back(subject->current.runs);
  std::erase_if(parts.back().runs, std::mem_fn(&Run::is_empty));
  return history::merge(std::move(parts));
}

Findings start_findings(KnownTests& known, const RunToJudge* subject) {
  Findings findings{.history = with_current_run(std::move(known.past), subject),
                    .min_flips = known.policy.min_flips,
                    .window_days = known.policy.window_days,
                    .warnings = std::move(known.warnings),
                    .renames = known.identities.renames,
                    .released = known.policy.released};
  judge::count_executions(findings.history);
  history::link_earlier_attempts(findings.history);
  return findings;
}

Triage triage_run(const judge::Records& records, const RunToJudge& subject,
                  const quarantine::List& list, source::TestPlaces& places) {
  const History& current = subject.current.runs;
  source::DiffChange change{subject.changes, places, current.tests};
  judge::RunFacts facts = judge::gather_facts(records, subject.current, change);
  if (!facts.failures.empty() && !facts.observed.one_shard)
    facts.observed.unreported_files = change.unreported_files();
  judge::GateRules rules{.fail_on = subject.fail_on};
  for (const auto& [id, entry] : list.tests) {
    if (subject.list_counts) rules.quarantined[id] = {entry.variants, entry.signatures};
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
  // Our re-runs are listed under failures, so they do not count as retries too.
  for (const JudgedFailure& failure : triage.failures) {
    const std::vector<Attempt>& attempts = failure.attempts.log;
    const bool recorded_as_retry =
        failure.blame() == Blame::flaky && !attempts.empty() && !attempts.front().passed;
    triage.retried -= recorded_as_retry && triage.retried > 0 ? 1 : 0;
  }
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

/// The newest check of the test, if that proved a fix and the test has not failed since.
std::optional<FixCheck> fix_that_holds(const Explanation& explanation, const Findings& findings,
                                       const Experiments& own) {
  const Experiments::DatedCheck* newest = nullptr;
  for (const Experiments* known : {&findings.experiments, &own}) {
    for (auto [one, end] =
             known->checks.equal_range(findings.history.tests[explanation.verdict.test].id);
         one != end; ++one) {
      if (newest == nullptr || one->second.run.started_at >= newest->run.started_at)
        newest = &one->second;
    }
  }
  if (newest == nullptr || !newest->check.is_proved()) return std::nullopt;
  for (const Explanation::Step& step : explanation.steps) {
    if (step.execution.incident != nullptr &&
        findings.history.runs[step.execution.run].info.started_at > newest->run.started_at)
      return std::nullopt;
  }
  return newest->check;
}

/// Finds a test by its id or, failing that, by a unique name or part of an id.
TestIndex pick_test(const History& history, const std::string& wanted) {
  if (const auto exact = history.find_test(wanted)) return *exact;
  std::vector<std::string> named;
  std::vector<std::string> partly;
  for (const Test& test : history.tests) {
    if (test.name() == wanted) named.push_back(test.id);
    if (contains(test.id, wanted)) partly.push_back(test.id);
  }
  std::vector<std::string>& matches = named.empty() ? partly : named;
  if (matches.size() == 1) return history.find_test(matches.front()).value();
  if (matches.empty())
    throw Error{fmt::format("No test matches '{}'. 'scan --all' lists the ids.", wanted)};
  const std::size_t count = matches.size();
  std::ranges::sort(matches);
  matches.resize(std::min<std::size_t>(count, 10));
  throw Error{fmt::format("{} tests match '{}'. Give one id, such as:\n  {}", count, wanted,
                          join(matches, "\n  "))};
}

}  // namespace

NamedColumns gate_note(const Triage& triage) {
  if (!triage.gate || triage.failures.empty()) return {};
  return {{run_column::kGate,
           {Cell{.value = triage.gate->passed() ? run_column::kGateGreen : run_column::kGateRed}}}};
}

Findings assess(KnownTests known, const Project& project, const RunToJudge* subject) {
  Findings findings = start_findings(known, subject);
  const judge::Records records{findings.history, known.policy};
  source::TestPlaces places{project.tree, project.tests_root};
  if (subject != nullptr) {
    findings.current = triage_run(records, *subject, known.list, places);
    note_gate(*findings.current, subject->current.runs, findings.history);
  }
  findings.judgement = judge::judge(records);
  add_notes(findings, project, known.list, places, subject);
  if (subject != nullptr && excuses_vitest_unseen(subject->current, *findings.current)) {
    findings.notices.emplace_back(
        "Vitest's reports leave out unhandled errors, so an excused failure can hide one. "
        "`flaky-detector run` sees them.");
  }
  return findings;
}

std::pair<Explanation, Findings> explain(KnownTests known, const Project& project,
                                         const std::string& wanted) {
  const std::string id = known.present_id(wanted);
  Findings findings = start_findings(known, nullptr);
  // A test that fails only under stress is in no run, so add it to the history.
  for (const auto& [name, reproduction] : project.own_experiments.reproductions) {
    if (!findings.history.find_test(name))
      findings.history =
          history::merge({std::move(findings.history), History{.tests = {{.id = name}}}});
  }
  const TestIndex test = pick_test(findings.history, id);
  judge::JudgedTest judged = judge::judge_test(findings.history, known.policy, test);
  Explanation explanation{std::move(judged.verdict)};
  std::ranges::copy_if(
      findings.renames, std::back_inserter(explanation.renames),
      [&](const Rename& one) { return one.now == findings.history.tests[test].id; });
  for (const Execution& execution : findings.history.executions_of(test)) {
    const auto proofs = findings.history.runs[execution.run].cells(run_column::kProofs);
    const auto proof = std::ranges::find(proofs, test, &Cell::test);
    explanation.steps.push_back(
        {execution, judged.findings[execution.run], proof != proofs.end() ? proof->value : ""});
  }
  findings.notes[test];
  add_experiments(project.own_experiments, findings);
  const std::optional<FixCheck>& fix = findings.notes[test].fix =
      fix_that_holds(explanation, findings, project.own_experiments);
  if (fix && explanation.verdict.status == Status::flaky)
    explanation.verdict.status = Status::recovered;
  return {std::move(explanation), std::move(findings)};
}

}  // namespace flaky::pipeline
