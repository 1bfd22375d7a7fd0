#include "app/experiments/results.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app/read_history.hpp"
#include "history/experiment_notes.hpp"
#include "render/experiments.hpp"
#include "reports/discovery.hpp"
#include "support/text.hpp"

namespace flaky::app {
namespace {

/// A test that flakes again after it was proved fixed does so for a new reason.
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

}  // namespace

History read_own_experiments(const std::filesystem::path& results, const Limits& limits) {
  std::error_code absent;
  if (!std::filesystem::is_directory(results, absent)) return {};
  reports::Reading reading = reports::read_inputs(
      reports::expand_globs(results, {std::string{kExperimentsFile}, "hunt*.fdh"}), limits,
      nullptr);
  log_warnings(reading.warnings);
  return std::move(reading.history);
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

}  // namespace flaky::app
