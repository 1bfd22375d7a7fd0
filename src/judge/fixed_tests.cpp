#include "judge/fixed_tests.hpp"

#include <algorithm>
#include <set>

#include "model/change_kind.hpp"
#include "model/totals.hpp"

namespace flaky::judge {
namespace {

/// The run by which a flake at its old rate would have come back 19 times in 20. A test that is
/// deleted or skipped is just as quiet, and never gets there.
const Run* run_that_shows_a_fix(const History& history, const Verdict& verdict) {
  constexpr double kByChance = 0.05;
  // Keeps a flake in the very first runs from looking frequent.
  constexpr double kRunsAssumed = 10;
  const auto counts = [&](const Run& run) {
    return run.ran.contains(verdict.test) &&
           std::ranges::binary_search(verdict.variants, run.info.variant);
  };
  const std::span runs{history.runs};
  const std::size_t end = verdict.flaked_in.back() + 1;
  const double rate =
      static_cast<double>(verdict.flaked_in.size()) /
      (static_cast<double>(std::ranges::count_if(runs.first(end), counts)) + kRunsAssumed);
  double chance = 1;
  for (const Run& run : runs.subspan(end)) {
    if (counts(run) && run.incident_of(verdict.test) == nullptr) chance *= 1 - rate;
    if (chance < kByChance) return &run;
  }
  return nullptr;
}

/// The judge forgets all before a release, so any trouble that no change can have made will do.
std::optional<double> days_until_release(const History& history, TestIndex test,
                                         Timestamp release) {
  for (const Run& run : history.runs) {
    if (run.info.started_at >= release) break;
    const Incident* incident = run.incident_of(test);
    if (incident != nullptr && (!is_proposed(run.info) || incident->outcome == Outcome::passed))
      return days_between(run.info.started_at, release);
  }
  return std::nullopt;
}

}  // namespace

std::vector<FixedTest> find_fixed_tests(const Findings& findings) {
  const History& history = findings.history;
  const Judgement& judgement = findings.judgement;
  // A marker may be what keeps a quarantined test quiet.
  std::set<std::string_view> not_by_release;
  for (const QuarantinedTest& test : findings.quarantined) not_by_release.insert(test.id);
  std::vector<FixedTest> fixed;
  for (const Verdict& verdict : judgement.verdicts) {
    if (verdict.status == Status::healthy) continue;
    const bool is_listed = !not_by_release.insert(history.tests[verdict.test].id).second;
    if (is_listed || verdict.status != Status::recovered || verdict.flaked_in.empty()) continue;
    const Run* proof = run_that_shows_a_fix(history, verdict);
    if (proof == nullptr) continue;
    const Timestamp first = history.runs[verdict.flaked_in.front()].info.started_at;
    const Timestamp last = history.runs[verdict.flaked_in.back()].info.started_at;
    const Timestamp recovered = last + (judgement.window_end - judgement.window_start);
    fixed.push_back({.test = verdict.test,
                     .at = std::max(recovered, proof->info.started_at),
                     .days_to_fix = days_between(first, last)});
  }
  for (TestIndex test = 0; test < history.tests.size() && !findings.released.empty(); ++test) {
    const auto release = findings.released.find(history.tests[test].id);
    if (release == findings.released.end() || not_by_release.contains(release->first)) continue;
    fixed.push_back({.test = test,
                     .at = release->second,
                     .days_to_fix = days_until_release(history, test, release->second)});
  }
  return fixed;
}

}  // namespace flaky::judge
