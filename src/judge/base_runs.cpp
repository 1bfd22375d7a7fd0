#include "judge/base_runs.hpp"

#include <algorithm>

#include "judge/own_job.hpp"
#include "judge/usual_tests.hpp"
#include "model/change_kind.hpp"

namespace flaky::judge {

bool BaseRuns::is_whole(const RunInfo& run) const {
  if (!whole_runs_) {
    const std::vector<Run> parts = own_jobs_runs(records_, subject_, false);
    whole_runs_.emplace();
    for (const Run* whole : latest_whole_runs(records_.history, parts))
      whole_runs_->push_back(whole->info);
  }
  return std::ranges::any_of(*whole_runs_,
                             [&](const RunInfo& whole) { return is_same_run(whole, run); });
}

std::vector<Slot> BaseRuns::slots_for(const Record& record, TestIndex test, bool is_edited) const {
  std::vector<Slot> slots = slots_;
  // An entry that fails in the queue will not become the base.
  std::erase_if(slots, [&](Slot slot) {
    return change_kind(records_.run_at(slot).info) == ChangeKind::merge_group &&
           record.failure_at(slot) != nullptr;
  });
  for (auto slot = slots.rbegin(); slot != slots.rend() && !record.ran.contains(*slot); ++slot) {
    const Run& run = records_.run_at(*slot);
    if (run.ran.contains(test)) continue;  // Only in another job.
    if (is_edited || run.replayed.contains(test) || is_whole(run.info)) return {};
    if (run.skipped.contains(test) && !run.has_failure()) return {};
  }
  return slots;
}

}  // namespace flaky::judge
