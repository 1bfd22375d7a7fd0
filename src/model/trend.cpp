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

namespace {

constexpr std::uint32_t kFewestRunsOnASide = 10;

Direction::Way way_of(const FlakeCount& before, const FlakeCount& after, double noise) {
  using enum Direction::Way;
  if (std::min(before.runs, after.runs) < kFewestRunsOnASide) return unknown;
  const double change = after.per_run() - before.per_run();
  if (std::abs(change) <= std::max(noise, before.per_run() / 5)) return steady;
  return change > 0 ? rising : falling;
}

double variance_of(const FlakeCount& count) {
  return std::max(count.squares / count.runs - count.per_run() * count.per_run(), 0.0);
}

// The page does the same in figures.js, for whatever its filters leave.
Direction sharpest_turn(std::span<const TrendDay> days) {
  FlakeCount all;
  for (const TrendDay& day : days) all += day.count;
  Direction sharpest;
  Direction halves;
  double greatest = 0;
  FlakeCount before;
  for (const TrendDay& day : days) {
    const FlakeCount after{all.runs - before.runs, all.flaky_runs - before.flaky_runs,
                           all.flakes - before.flakes, all.squares - before.squares};
    const std::uint32_t fewer = std::min(before.runs, after.runs);
    if (fewer >= std::max(kFewestRunsOnASide, all.runs / 10)) {
      const double error = std::sqrt(variance_of(all) * (1.0 / before.runs + 1.0 / after.runs));
      const Direction::Way way = way_of(before, after, 3 * error);
      const double change = std::abs(after.per_run() - before.per_run());
      if (way != Direction::Way::steady && change > greatest * error) {
        greatest = change / error;
        sharpest = {way, before, after, day.day};
      }
      if (fewer > std::min(halves.before.runs, halves.after.runs))
        halves = {Direction::Way::steady, before, after, {}};
    }
    before += day.count;
  }
  return sharpest.turn ? sharpest : halves;
}

}  // namespace

Direction direction_between(const FlakeCount& before, const FlakeCount& after) {
  const auto variance_of_mean = [](const FlakeCount& count) {
    return count.runs < 2 ? 0 : variance_of(count) / (count.runs - 1);
  };
  const double error = std::sqrt(variance_of_mean(before) + variance_of_mean(after));
  return {way_of(before, after, 2 * error), before, after, {}};
}

Direction direction_of(std::span<const TrendDay> days) {
  Direction latest = sharpest_turn(days);
  for (Direction next = latest; next.turn; next = sharpest_turn(days)) {
    latest = next;
    days = {std::ranges::find(days, *next.turn, &TrendDay::day), days.end()};
  }
  return latest;
}

}  // namespace flaky
