#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "model/enum_names.hpp"
#include "model/time.hpp"

/// Whether flakiness is rising or falling. Every output format, including HTML, uses this result.
namespace flaky {

/// Some runs, and the flakes in them.
struct FlakeCount {
  std::uint32_t runs = 0;
  /// Runs in which at least one test flaked, whether or not a retry saved it.
  std::uint32_t flaky_runs = 0;
  std::uint32_t flakes = 0;
  /// The sum of the squares of each run's flakes, for the variance.
  double squares = 0;

  void add_run(std::uint32_t flakes_in_it);
  FlakeCount& operator+=(const FlakeCount& other);
  [[nodiscard]] double per_run() const { return runs == 0 ? 0 : 1.0 * flakes / runs; }
};

struct TrendDay {
  /// Midnight, UTC.
  Timestamp day{};
  FlakeCount count;
};

/// Days that have runs, oldest first.
using TrendDays = std::span<const TrendDay>;

/// Some days in a row, taken together. The dates mean nothing where it has no runs.
struct Stretch {
  Timestamp first_day{};
  Timestamp last_day{};
  FlakeCount count;
};

/// How flakes per run changed from one stretch of days to a later one.
struct Direction {
  enum class Way : std::uint8_t { unknown, steady, rising, falling };
  friend constexpr auto names_of(Way) {
    return std::array{"unknown", "steady", "rising", "falling"};
  }

  Way way = Way::unknown;
  Stretch before;
  Stretch after;
  /// The first day of `after`, if a change point was found there.
  std::optional<Timestamp> turn;
};

/// A change counts if it is by a fifth or more, and by two standard errors.
Direction direction_between(TrendDays before, TrendDays after);

/// Compares the days since the last change point, at least a week, with the stretch before. With no
/// change point, compares the two halves. See docs/teams.md.
Direction direction_of(TrendDays days);

}  // namespace flaky
