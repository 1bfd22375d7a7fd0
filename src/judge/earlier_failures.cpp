#include "judge/earlier_failures.hpp"

#include <algorithm>

#include "judge/statistics.hpp"

namespace flaky::judge {
namespace {

constexpr double kStreakByChance = 0.01;

bool is_outage(const Records& records, Slot slot) {
  return std::ranges::binary_search(records.mass_failures, records.runs[slot].run);
}

void count_earlier_failures(const Records& records, const Subject& subject,
                            std::span<const Slot> on_base, TestIndex test, BlamedFailure& failure) {
  const RunTable& runs = records.runs;
  const Lane* lane = runs.find_lane(subject.run.info);
  if (lane == nullptr) return;
  const auto own = runs.find_change(subject.run.info);
  const auto base = runs.find_change({.branch = subject.base_branch});
  // What the base did from its streak on tells nothing of the test's usual rate.
  std::uint32_t streak_left = failure.blame == Blame::base ? failure.count : 0;
  std::uint32_t streak_attempts = 0;
  SlotRange earlier = slots_before(runs, *lane, subject.run.info);
  for (auto at = on_base.size(); streak_left > 0 && at-- > 0;) {
    const Incident* incident = records.run_at(on_base[at]).incident_of(test);
    if (incident == nullptr || runs[on_base[at]].change != base || is_outage(records, on_base[at]))
      continue;
    --streak_left;
    streak_attempts += 1 + incident->retries;
    earlier.end = std::min(earlier.end, on_base[at]);
  }
  FailureRate all;
  std::uint32_t with_this_error = 0;
  for (Slot slot = earlier.end; slot-- > earlier.begin;) {
    const Run& run = records.run_at(slot);
    if (!run.ran.contains(test) || (own != kDefaultBranch && runs[slot].change == own) ||
        is_outage(records, slot) || runs[slot].provoked) {
      continue;
    }
    const Incident* incident = run.incident_of(test);
    ++all.executions;
    if (incident == nullptr) continue;
    ++all.failures;
    const bool alike = records.history.signatures[incident->signature] == failure.signature;
    // Other changes fail this way once the base is broken, whenever the base last ran.
    with_this_error += alike && runs[slot].change == base ? 1 : 0;
  }
  failure.earlier = failure_rate(all.failures, all.executions);
  const std::uint32_t streak = std::min(streak_attempts, 100U);
  if (failure.blame == Blame::base && with_this_error > 0 &&
      chance_of_at_least(streak, streak, failure.earlier) >= kStreakByChance) {
    failure.blame = Blame::new_failure;
    failure.ground = BlameGround::unproven;
  }
}

}  // namespace

std::vector<BlamedFailure> blame_before_reruns(
    const Records& records, const Subject& subject,
    const std::unordered_map<std::string_view, TestIndex>& moved) {
  std::vector<BlamedFailure> failures = blame(records, subject);
  auto known = moved;
  known.merge(find_troubled(records.history, subject));
  const std::vector<Slot> on_base = base_slots(records, subject);
  for (BlamedFailure& failure : failures) {
    const auto test = known.find(failure.test);
    if (failure.blame != Blame::mass && test != known.end())
      count_earlier_failures(records, subject, on_base, test->second, failure);
  }
  return failures;
}

}  // namespace flaky::judge
