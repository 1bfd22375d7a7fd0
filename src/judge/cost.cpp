#include "judge/cost.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "model/change_kind.hpp"

namespace flaky::judge {
namespace {

/// The time of a re-run is shared by the failures that it got rid of.
double minutes_per_failure(const Run& red, const Run& rerun) {
  const auto gone = std::ranges::count_if(red.incidents, [&](const Incident& incident) {
    const Incident* again = rerun.incident_of(incident.test);
    return incident.outcome == Outcome::failed &&
           (again == nullptr || again->outcome != Outcome::failed);
  });
  return rerun.seconds / 60.0 / static_cast<double>(std::max<std::ptrdiff_t>(gone, 1));
}

}  // namespace

CostTable::CostTable(const Records& records)
    : records_{records}, rerun_minutes_(records.runs.size()) {
  const auto run_at = [&](Slot slot) -> const Run& {
    return records.history.runs[records.runs[slot].run];
  };
  for (const Lane& lane : records.runs.lanes()) {
    std::unordered_map<std::string_view, Slot> last_attempt;
    for (Slot slot = lane.latest.begin; slot < lane.latest.end; ++slot) {
      const Run& run = run_at(slot);
      const Slot before =
          std::exchange(last_attempt.try_emplace(run.info.id, slot).first->second, slot);
      if (run_at(before).info.attempt < run.info.attempt)
        rerun_minutes_[before] = minutes_per_failure(run_at(before), run);
    }
  }
}

Cost CostTable::of(const Evidence& evidence) const {
  Cost cost;
  std::vector<Change> pull_requests;
  for (const Trouble& trouble : evidence.record.troubles) {
    if (!trouble.failed || !is_flake(trouble.finding) || !records_.runs.is_latest(trouble.slot) ||
        records_.runs[trouble.slot].provoked) {
      continue;
    }
    ++cost.red_runs;
    cost.rerun_minutes += rerun_minutes_[trouble.slot];
    const RunInfo& run = records_.history.runs[records_.runs[trouble.slot].run].info;
    // GitHub forgets the number of a run's pull request once that is closed.
    if (is_proposed(run)) pull_requests.push_back(records_.runs[trouble.slot].change);
  }
  std::ranges::sort(pull_requests);
  cost.pull_requests = static_cast<std::uint32_t>(std::ranges::unique(pull_requests).begin() -
                                                  pull_requests.begin());
  return cost;
}

}  // namespace flaky::judge
