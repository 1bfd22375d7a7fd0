#include "judge/subject.hpp"

#include <tuple>
#include <unordered_set>

namespace flaky::judge {

bool is_same_run(const RunInfo& a, const RunInfo& b) {
  return std::tie(a.id, a.attempt, a.variant, a.fingerprint) ==
         std::tie(b.id, b.attempt, b.variant, b.fingerprint);
}

SlotRange slots_before(const RunTable& runs, const Lane& lane, const RunInfo& run) {
  if (run.time_source == TimeSource::name_order) return lane.slots;
  return {lane.slots.begin, runs.since(lane.slots, run.started_at + Timestamp::duration{1}).begin};
}

std::unordered_map<std::string_view, TestIndex> find_troubled(const History& history,
                                                              const Subject& subject) {
  std::unordered_set<std::string_view> wanted;
  for (const Incident& one : subject.run.incidents)
    wanted.insert(subject.tables.tests[one.test].id);
  std::unordered_map<std::string_view, TestIndex> found;
  for (TestIndex test = 0; test < history.tests.size() && !wanted.empty(); ++test) {
    if (wanted.erase(history.tests[test].id) > 0) found.emplace(history.tests[test].id, test);
  }
  return found;
}

std::vector<const Run*> runs_to_compare(const Records& records, const Subject& subject) {
  const RunTable& runs = records.runs;
  const Lane* lane = runs.find_lane(subject.run.info);
  if (lane == nullptr) return {};
  const auto base = runs.find_change({.branch = subject.base_branch});
  std::vector<const Run*> on_base;
  std::vector<const Run*> elsewhere;
  const SlotRange earlier = slots_before(runs, *lane, subject.run.info);
  for (Slot slot = earlier.begin; slot < earlier.end; ++slot) {
    const Run& run = records.run_at(slot);
    if (!is_same_run(run.info, subject.run.info))
      (runs[slot].change == base ? on_base : elsewhere).push_back(&run);
  }
  return on_base.empty() ? elsewhere : on_base;
}

}  // namespace flaky::judge
