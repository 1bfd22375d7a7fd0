#include "model/cost.hpp"

#include <algorithm>

namespace flaky {

void CostSum::add(const Verdict& verdict) {
  for (const RunIndex index : verdict.flaked_in) {
    const Run& run = history_.runs[index];
    if (run.info.started_at < since_ || run.info.is_provoked()) continue;
    if (prices_[index].kept_green) {
      if (green_runs_.insert(index).second) saved_minutes_ += run.seconds / 60.0;
    } else if (!std::ranges::binary_search(verdict.retried_in, index)) {
      red_runs_.insert(index);
      rerun_minutes_ += prices_[index].rerun_minutes;
    }
  }
}

Cost CostSum::cost_of(const std::set<RunIndex>& runs, double minutes) const {
  std::set<std::uint32_t> pull_requests;
  for (const RunIndex run : runs) pull_requests.insert(prices_[run].pull_request);
  pull_requests.erase(0);
  return {static_cast<std::uint32_t>(runs.size()), static_cast<std::uint32_t>(pull_requests.size()),
          minutes};
}

}  // namespace flaky
