#include "judge/absent_jobs.hpp"

#include <algorithm>
#include <iterator>
#include <map>

namespace flaky::judge {

AbsentJobs::AbsentJobs(const History& history, const RunTable& runs)
    : history_{history}, runs_{runs} {
  for (const Lane& lane : runs.lanes()) {
    std::map<std::pair<std::string_view, std::string_view>, std::uint32_t> numbers;
    std::vector<std::pair<std::uint32_t, const std::vector<TestIndex>*>> troubles;
    bool has_absence = false;
    for (Slot slot = lane.slots.begin; slot < lane.slots.end; ++slot) {
      for (const JobPart& part : troubled_jobs(history.runs[runs[slot].run])) {
        const auto [number, added] =
            numbers.try_emplace({part.job, part.caller}, static_cast<std::uint32_t>(jobs_.size()));
        if (added) jobs_.push_back({&lane, slots_without(lane, part)});
        has_absence = has_absence || !jobs_[number->second].absences.empty();
        troubles.emplace_back(number->second, part.tests);
      }
    }
    if (!has_absence) continue;
    for (const auto& [job, tests] : troubles) {
      for (const TestIndex test : *tests) {
        std::vector<std::uint32_t>& known = jobs_by_troubled_test_[test];
        if (std::ranges::count(known, job) == 0) known.push_back(job);
      }
    }
  }
}

std::vector<Slot> AbsentJobs::slots_without(const Lane& lane, const JobPart& job) const {
  std::vector<Slot> absences;
  Slot last_seen = kNoSlot;
  for (Slot slot = lane.slots.begin; slot < lane.slots.end; ++slot) {
    const std::vector<JobPart> parts = reporting_jobs(history_.runs[runs_[slot].run]);
    if (std::ranges::any_of(parts, [&](const JobPart& one) { return one.may_be_job_of(job); })) {
      last_seen = slot;
    } else if (!parts.empty() && last_seen != kNoSlot) {
      absences.push_back(slot);
    }
  }
  // A job that has been silent for a whole window was renamed or removed.
  std::erase_if(absences,
                [&](Slot slot) { return runs_[slot].time > runs_[last_seen].time + runs_.window; });
  return absences;
}

std::vector<Slot> AbsentJobs::slots_without_troubled_jobs(TestIndex test) const {
  const auto troubled = jobs_by_troubled_test_.find(test);
  if (troubled == jobs_by_troubled_test_.end()) return {};
  std::map<const Lane*, std::vector<Slot>> by_lane;
  for (const std::uint32_t number : troubled->second) {
    const Job& job = jobs_[number];
    const auto [common, added] = by_lane.try_emplace(job.lane, job.absences);
    if (added) continue;
    std::erase_if(common->second,
                  [&](Slot slot) { return !std::ranges::binary_search(job.absences, slot); });
  }
  std::vector<Slot> slots;
  for (const auto& [lane, common] : by_lane) std::ranges::copy(common, std::back_inserter(slots));
  return slots;
}

}  // namespace flaky::judge
