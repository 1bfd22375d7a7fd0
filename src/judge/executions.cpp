#include "judge/executions.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "judge/attempts.hpp"
#include "judge/set_up_steps.hpp"
#include "judge/statistics.hpp"

namespace flaky::judge {
namespace {

void take_out_replays(History& history) {
  const auto has_replays = [](const Run& run) { return !run.cells(run_column::kReplayed).empty(); };
  if (std::ranges::none_of(history.runs, has_replays)) return;
  std::unordered_map<std::string_view, std::vector<TestIndex>> by_class;
  for (TestIndex test = 0; test < history.tests.size(); ++test)
    by_class[history.tests[test].classname()].push_back(test);
  for (Run& run : history.runs) {
    std::vector<TestIndex> replayed;
    for (const Cell& cell : run.cells(run_column::kReplayed)) {
      for (const TestIndex test : by_class[cell.key]) {
        if (run.ran.contains(test) && run.incident_of(test) == nullptr) replayed.push_back(test);
      }
    }
    if (replayed.empty()) continue;
    run.replayed = TestSet::of(replayed);
    run.ran = run.ran.without(run.replayed);
  }
}

/// pytest lists a failed attempt like a pass, and so a planned repeat looks like a retry. But at no
/// rate does a flake pass on one particular retry in more than a quarter of its runs.
void drop_planned_repeats(History& history) {
  constexpr double kMostByChance = 0.25;
  const auto shows_no_error = [&](const Incident& one) {
    return one.outcome == Outcome::passed && history.signatures[one.signature].empty();
  };
  std::map<std::pair<TestIndex, std::uint16_t>, std::uint32_t> counts;
  for (const Run& run : history.runs) {
    for (const Incident& one : run.incidents) {
      if (shows_no_error(one) && history.tests[one.test].runner == Runner::pytest)
        ++counts[{one.test, one.retries}];
    }
  }
  std::erase_if(counts, [&](const auto& entry) {
    if (entry.second < kFewestTries) return true;
    const auto runs = static_cast<std::uint32_t>(std::ranges::count_if(
        history.runs, [&](const Run& run) { return run.ran.contains(entry.first.first); }));
    return 2 * entry.second <= runs ||
           chance_of_at_least(entry.second, runs, kMostByChance) >= kTooRare;
  });
  if (counts.empty()) return;
  for (Run& run : history.runs) {
    std::erase_if(run.incidents, [&](const Incident& one) {
      return shows_no_error(one) && counts.contains({one.test, one.retries});
    });
  }
}

}  // namespace

void count_executions(History& history) {
  take_out_replays(history);
  drop_planned_repeats(history);
  add_passes_of_set_up_steps(history);
}

}  // namespace flaky::judge
