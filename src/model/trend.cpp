#include "model/trend.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace flaky {
namespace {

using Way = Direction::Way;

constexpr std::uint32_t kFewestRunsOnASide = 10;

Stretch stretch_of(TrendDays days) {
  if (days.empty()) return {};
  Stretch stretch{days.front().day, days.back().day};
  for (const TrendDay& day : days) stretch.count += day.count;
  return stretch;
}

/// Both ends included. Expects at least one day.
Days length_of(TrendDays days) {
  return std::chrono::floor<Days>(days.back().day - days.front().day) + Days{1};
}

double variance_of(const FlakeCount& count) {
  return std::max(count.squares / count.runs - count.per_run() * count.per_run(), 0.0);
}

Way way_of(const FlakeCount& before, const FlakeCount& after, double noise) {
  if (std::min(before.runs, after.runs) < kFewestRunsOnASide) return Way::unknown;
  const double change = after.per_run() - before.per_run();
  if (std::abs(change) <= std::max(noise, before.per_run() / 5)) return Way::steady;
  return change > 0 ? Way::rising : Way::falling;
}

bool is_change(Way way) { return way == Way::rising || way == Way::falling; }

/// Returns the cut at which the two sides differ most, leaving at least `shortest` after it; 0 if
/// no change is significant. Since many cuts are tried, a change needs three standard errors.
std::size_t sharpest_turn(TrendDays days, Days shortest) {
  const FlakeCount all = stretch_of(days).count;
  std::size_t sharpest = 0;
  double greatest = 0;
  FlakeCount before;
  for (std::size_t cut = 1; cut < days.size() && length_of(days.subspan(cut)) >= shortest; ++cut) {
    before += days[cut - 1].count;
    const FlakeCount after{.runs = all.runs - before.runs, .flakes = all.flakes - before.flakes};
    const double error = std::sqrt(variance_of(all) * (1.0 / before.runs + 1.0 / after.runs));
    const double change = std::abs(after.per_run() - before.per_run());
    if (is_change(way_of(before, after, 3 * error)) && change > greatest * error) {
      greatest = change / error;
      sharpest = cut;
    }
  }
  return sharpest;
}

/// Indices of the last two change points among the days; 0 for none.
struct LastTurns {
  std::size_t previous = 0;
  std::size_t last = 0;
};

LastTurns last_turns(TrendDays days, Days shortest) {
  LastTurns turns;
  while (const std::size_t cut = sharpest_turn(days.subspan(turns.last), shortest))
    turns = {turns.last, turns.last + cut};
  return turns;
}

/// The index at which the final `length` of days starts; 0 if the days span less.
std::size_t start_of_last(Days length, TrendDays days) {
  std::size_t start = days.size() - 1;
  while (start > 0 && length_of(days.subspan(start)) < length) --start;
  return start;
}

/// Returns the days of `earlier`, from `start` on, to compare with. If they end in a peak or dip
/// shorter than `week`, which is a poor baseline, returns the stretch before that instead.
TrendDays stretch_before(TrendDays earlier, std::size_t start, Days week) {
  const std::size_t peak = std::max(start, last_turns(earlier, Days{1}).last);
  if (peak == 0 || length_of(earlier.subspan(peak)) >= week) return earlier.subspan(start);
  return earlier.first(peak).subspan(last_turns(earlier.first(peak), week).last);
}

Direction between_halves(TrendDays days) {
  const std::uint32_t all = stretch_of(days).count.runs;
  std::size_t cut = 0;
  for (std::uint32_t runs = 0; cut + 1 < days.size() && 2 * runs + days[cut].count.runs < all;)
    runs += days[cut++].count.runs;
  Direction halves = direction_between(days.first(cut), days.subspan(cut));
  // The search for a change point is stricter and found none, so report no change.
  if (is_change(halves.way)) halves.way = Way::steady;
  return halves;
}

}  // namespace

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

Direction direction_between(TrendDays before, TrendDays after) {
  const auto variance_of_mean = [](const FlakeCount& count) {
    return count.runs < 2 ? 0 : variance_of(count) / (count.runs - 1);
  };
  Direction direction{.before = stretch_of(before), .after = stretch_of(after)};
  const FlakeCount& earlier = direction.before.count;
  const FlakeCount& later = direction.after.count;
  direction.way =
      way_of(earlier, later, 2 * std::sqrt(variance_of_mean(earlier) + variance_of_mean(later)));
  return direction;
}

Direction direction_of(TrendDays days) {
  if (days.empty()) return {};
  // Use less than 7 days in a history under three weeks, or no change point would fit.
  const Days week = std::clamp<Days>(length_of(days) / 3, Days{1}, Days{7});
  const auto [previous, turn] = last_turns(days, week);
  if (turn == 0) return between_halves(days);
  const TrendDays latest = days.subspan(turn);
  Direction direction = direction_between(stretch_before(days.first(turn), previous, week), latest);
  if (direction.way == Way::falling) {
    // A rebound cancels a fall, even if it is too recent for the change-point search to find.
    const std::size_t cut = start_of_last(week, latest);
    const Direction rebound = direction_between(latest.first(cut), latest.subspan(cut));
    if (rebound.way == Way::rising) direction = rebound;
  }
  if (is_change(direction.way)) direction.turn = direction.after.first_day;
  return direction;
}

}  // namespace flaky
