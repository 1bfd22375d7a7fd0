#include "model/trend.hpp"

#include <algorithm>
#include <cmath>

namespace flaky {

void FlakeCount::add_run(std::uint32_t flakes_in_it) {
  *this += {1, flakes_in_it > 0 ? 1U : 0U, flakes_in_it, 1.0 * flakes_in_it * flakes_in_it};
}

FlakeCount& FlakeCount::operator+=(const FlakeCount& other) {
  runs += other.runs;
  flaky_runs += other.flaky_runs;
  flakes += other.flakes;
  squares += other.squares;
  return *this;
}

// The page does the same in figures.js, for whatever its filters leave.
Direction direction_between(const FlakeCount& before, const FlakeCount& after) {
  constexpr std::uint32_t kFewestRuns = 10;
  using enum Direction::Way;
  if (std::min(before.runs, after.runs) < kFewestRuns) return {unknown, before, after};
  const auto variance_of_mean = [](const FlakeCount& count) {
    return (count.squares / count.runs - count.per_run() * count.per_run()) / (count.runs - 1);
  };
  const double change = after.per_run() - before.per_run();
  const double noise = std::sqrt(std::max(variance_of_mean(before) + variance_of_mean(after), 0.0));
  const bool counts = std::abs(change) > std::max(2 * noise, before.per_run() / 5);
  return {!counts ? steady : change > 0 ? rising : falling, before, after};
}

Direction direction_of(std::span<const TrendDay> days) {
  FlakeCount all;
  for (const TrendDay& day : days) all += day.count;
  FlakeCount before;
  FlakeCount after;
  for (; !days.empty() && 3 * before.runs < all.runs; days = days.subspan(1))
    before += days.front().count;
  for (; !days.empty() && 3 * after.runs < all.runs; days = days.first(days.size() - 1))
    after += days.back().count;
  return direction_between(before, after);
}

}  // namespace flaky
