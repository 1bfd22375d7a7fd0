#include "judge/statistics.hpp"

#include <algorithm>
#include <cmath>

namespace flaky::judge {

FailureRate failure_rate(std::uint32_t failures, std::uint32_t executions) {
  if (executions == 0) return {};
  constexpr double z = 1.96;
  const double n = executions;
  const double centre = failures + z * z / 2;
  const double spread = z * std::sqrt(failures * (n - failures) / n + z * z / 4);
  return {.failures = failures,
          .executions = executions,
          .low = std::max(0.0, (centre - spread) / (n + z * z)),
          .high = std::min(1.0, (centre + spread) / (n + z * z))};
}

double smoothed_rate(std::uint32_t failures, std::uint32_t executions) {
  return (failures + 0.5) / (executions + 1);
}

double chance_of_at_least(std::uint32_t failures, std::uint32_t executions, double rate) {
  double chance = 0;
  // From all runs failing downwards, in logarithms, since the first terms can be too small to hold.
  double log_term = executions * std::log(rate);
  for (std::uint32_t count = executions; count >= failures; --count) {
    chance += std::exp(log_term);
    if (count == 0) break;
    log_term += std::log(count / (executions - count + 1.0) * (1 - rate) / rate);
  }
  return chance;
}

}  // namespace flaky::judge
