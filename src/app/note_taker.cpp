#include "app/note_taker.hpp"

#include <algorithm>
#include <set>

#include "history/repository_notes.hpp"
#include "judge/fixed_tests.hpp"
#include "judge/late_passes.hpp"
#include "support/text.hpp"

namespace flaky::app {

std::vector<std::string> NoteTaker::owners_of(std::string_view file) {
  if (assessment_.tree == nullptr) return {};
  if (!owners_) owners_ = source::CodeOwners::read(*assessment_.tree);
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
  std::map<std::string_view, const TestNotes*> of_listed;
  for (const Verdict& verdict : findings_.judgement.verdicts) {
    const quarantine::Entry* entry = list_.find(findings_.history.tests[verdict.test].id);
    if (verdict.status == Status::healthy && entry == nullptr && !assessment_.notes_for_all)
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
    std::string alone = assessment_.commands.alone(test, definition, assessment_.tree);
    if (!alone.empty()) return alone;
  } else if (const auto found = findings_.experiments.reproductions.find(test.id);
             found != findings_.experiments.reproductions.end() && !found->second.command.empty()) {
    return found->second.command;
  }
  return assessment_.commands.search(test, definition, assessment_.tree);
}

void NoteTaker::note_commands() {
  for (const Verdict& verdict : findings_.judgement.verdicts) {
    if (verdict.status == Status::healthy) continue;
    findings_.notes[verdict.test].command =
        command_for(findings_.history.tests[verdict.test], verdict.status == Status::broken);
  }
}

void NoteTaker::note_current_run() {
  // Finding a test means parsing its file, which is wasted on failures that nothing will show.
  constexpr std::size_t kMostPlaced = 200;
  std::map<std::string_view, const Verdict*> flaky;
  for (const Verdict& verdict : findings_.judgement.verdicts) {
    if (!verdict.flaked_in.empty()) flaky[findings_.history.tests[verdict.test].id] = &verdict;
  }
  std::multimap<std::string_view, BlamedFailure*> wanted;
  std::set<std::pair<std::string_view, bool>> mass_errors;
  for (BlamedFailure& failure : findings_.current->failures) {
    const auto known = flaky.find(failure.test);
    if (known != flaky.end()) failure.shown_rate = known->second->rate;
    if (!failure.command.empty()) failure.command.insert(0, assessment_.commands.prefix);
    const bool repeats_another =
        failure.blame == Blame::mass &&
        !mass_errors.insert({failure.signature, failure.message == failure.signature}).second;
    if (!repeats_another && wanted.size() < kMostPlaced) wanted.emplace(failure.test, &failure);
  }
  for (const Test& test : assessment_.current->runs.tests) {
    for (auto [next, end] = wanted.equal_range(test.id); next != end; ++next) {
      BlamedFailure& failure = *next->second;
      if (failure.command.empty())
        failure.command = command_for(test, execute::fails_by_itself(failure));
      if (failure.blame == Blame::mass) continue;
      source::Place place = places_.find(test);
      failure.file = std::move(place.file);
      failure.line = place.line;
    }
  }
  note_late_passes(flaky);
}

void NoteTaker::note_late_passes(const std::map<std::string_view, const Verdict*>& flaky) {
  constexpr std::size_t kMostNamed = 20;
  Triage& triage = *findings_.current;
  const History& current = assessment_.current->runs;
  std::set<std::string_view> failed;
  for (const BlamedFailure& failure : triage.failures) failed.insert(failure.test);
  std::vector<std::pair<const Test*, LatePass>> all;
  for (auto& [index, message] :
       judge::find_late_passes(current, findings_.history, findings_.judgement)) {
    const Test& test = current.tests[index];
    if (failed.contains(test.id) || list_.find(test.id) != nullptr) continue;
    const auto known = flaky.find(test.id);
    LatePass late{.test = test.id, .message = std::move(message)};
    if (known != flaky.end()) {
      // Other runs may only have left it out.
      late.added =
          known->second->unmerged && (assessment_.changes.empty() || !places_.definition_of(test) ||
                                      places_.is_edited(test, assessment_.changes));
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

}  // namespace flaky::app
