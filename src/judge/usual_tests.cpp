#include "judge/usual_tests.hpp"

#include <algorithm>
#include <utility>

namespace flaky::judge {
namespace {

constexpr std::size_t kLatestWholeRuns = 20;

std::size_t size_of(const Run& run) { return run.ran.size() + run.replayed.size(); }

bool was_stopped_by_failure(const History& history, const Run& run) {
  std::uint32_t last = 0;
  run.ran.for_each([&](TestIndex test) {
    if (!history.tests[test].is_set_up) last = std::max(last, history.tests[test].first_position);
  });
  return std::ranges::any_of(run.incidents, [&](const Incident& one) {
    const Test& test = history.tests[one.test];
    return one.outcome == Outcome::failed && (test.is_set_up || test.first_position >= last);
  });
}

bool has_stopped_early(const History& history, const Run& run, const Run* last_whole) {
  if (run.damaged || size_of(run) == 0) return true;
  if (last_whole == nullptr || size_of(run) >= size_of(*last_whole)) return false;
  if (run.shards.size() < last_whole->shards.size()) return true;
  // Some suites are never green, and must still be able to lose a test.
  return run.has_failure() &&
         (size_of(run) * 10 < size_of(*last_whole) * 9 || was_stopped_by_failure(history, run));
}

}  // namespace

std::vector<const Run*> latest_whole_runs(const History& history,
                                          std::span<const Run* const> runs) {
  std::vector<const Run*> whole;
  for (const Run* run : runs) {
    if (!has_stopped_early(history, *run, whole.empty() ? nullptr : whole.back()))
      whole.push_back(run);
  }
  whole.erase(whole.begin(),
              whole.end() - static_cast<std::ptrdiff_t>(std::min(whole.size(), kLatestWholeRuns)));
  return whole;
}

TestSet usual_tests(std::span<const Run* const> whole_runs) {
  TestSet before;
  TestSet now;
  TestSet went;
  for (const Run* run : whole_runs) {
    before = std::exchange(now, run->ran.united(run->replayed));
    went = went.united(before.without(now));
  }
  const TestSet just_added = whole_runs.size() > 1 ? now.without(before) : TestSet{};
  return now.without(just_added).without(went);
}

}  // namespace flaky::judge
