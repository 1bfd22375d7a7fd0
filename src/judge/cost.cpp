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

std::vector<RunPrice> price_runs(const Records& records) {
  std::vector<RunPrice> prices(records.history.runs.size());
  for (const Lane& lane : records.runs.lanes()) {
    std::unordered_map<std::string_view, Slot> last_attempt;
    for (Slot slot = lane.slots.begin; slot < lane.slots.end; ++slot) {
      const Run& run = records.run_at(slot);
      const auto gate = run.cells(run_column::kGate);
      // GitHub forgets the number of a run's pull request once that is closed.
      prices[records.runs[slot].run] = {
          .pull_request = is_proposed(run.info) ? records.runs[slot].change : 0,
          .kept_green = !gate.empty() && gate.front().value == run_column::kGateGreen};
      const Slot before =
          std::exchange(last_attempt.try_emplace(run.info.id, slot).first->second, slot);
      if (records.run_at(before).info.attempt < run.info.attempt)
        prices[records.runs[before].run].rerun_minutes =
            minutes_per_failure(records.run_at(before), run);
    }
  }
  return prices;
}

}  // namespace flaky::judge
