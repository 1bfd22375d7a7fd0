#include "judge/usual_tests.hpp"

#include <algorithm>
#include <utility>

namespace flaky::judge {
namespace {

constexpr std::size_t kLatestWholeRuns = 20;

std::size_t size_of(const Run& run) { return run.ran.size() + run.replayed.size(); }

/// The usual position of its last test.
std::uint32_t reach_of(const History& history, const Run& run) {
  std::uint32_t last = 0;
  run.ran.united(run.replayed).for_each([&](TestIndex test) {
    if (!history.tests[test].is_set_up) last = std::max(last, history.tests[test].first_position);
  });
  return last;
}

bool has_failed_step(const History& history, const Run& run) {
  return std::ranges::any_of(run.incidents, [&](const Incident& one) {
    return one.outcome == Outcome::failed && history.tests[one.test].is_set_up;
  });
}

bool has_stopped_early(const History& history, const Run& run, const Run* last_whole) {
  if (run.damaged || size_of(run) == 0) return true;
  if (last_whole == nullptr || size_of(run) >= size_of(*last_whole)) return false;
  if (run.shards.size() < last_whole->shards.size()) return true;
  // Some suites are never green, and must still be able to lose a test.
  return run.has_failure() &&
         (size_of(run) * 10 < size_of(*last_whole) * 9 || has_failed_step(history, run) ||
          reach_of(history, run) < reach_of(history, *last_whole));
}

}  // namespace

std::vector<const Run*> latest_whole_runs(const History& history, std::span<const Run> runs) {
  std::vector<const Run*> whole;
  for (const Run& run : runs) {
    if (run.info.is_provoked()) continue;
    if (!has_stopped_early(history, run, whole.empty() ? nullptr : whole.back()))
      whole.push_back(&run);
  }
  whole.erase(whole.begin(),
              whole.end() - static_cast<std::ptrdiff_t>(std::min(whole.size(), kLatestWholeRuns)));
  return whole;
}

TestSet usual_tests(std::span<const Run* const> whole_runs) {
  TestSet earlier;
  TestSet now;
  TestSet went_once;
  TestSet unsteady;
  for (const Run* run : whole_runs) {
    const TestSet before = std::exchange(now, run->ran.united(run->replayed));
    const TestSet went = before.without(now);
    unsteady = unsteady.united(run->skipped).united(went.intersected(went_once));
    went_once = went_once.united(went);
    earlier = earlier.united(before);
  }
  const TestSet just_added = whole_runs.size() > 1 ? now.without(earlier) : TestSet{};
  return now.without(just_added).without(unsteady);
}

}  // namespace flaky::judge
