#pragma once

#include <cstdint>
#include <vector>

#include "model/findings.hpp"

namespace flaky::render {

struct TrendDay {
  /// Midnight, UTC.
  Timestamp day{};
  std::uint32_t runs = 0;
  /// Runs in which at least one test flaked, whether or not a retry saved it.
  std::uint32_t flaky_runs = 0;
  std::uint32_t flakes = 0;
};

/// One entry a day up to the newest run, quiet days included. Empty where runs have no times.
std::vector<TrendDay> daily_trend(const Findings& findings, int max_days = 90);

}  // namespace flaky::render
