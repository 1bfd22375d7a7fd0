#include "experiment/chance.hpp"

#include <algorithm>
#include <cmath>

namespace flaky::experiment {
namespace {

double log_choose(std::uint32_t all, std::uint32_t some) {
  double sum = 0;
  for (std::uint32_t at = 0; at < some; ++at) sum += std::log(1.0 * (all - at) / (at + 1));
  return sum;
}

}  // namespace

double chance_of_split(FailureCount treated, FailureCount control) {
  const std::uint32_t failures = treated.failures + control.failures;
  const double ways = log_choose(treated.runs + control.runs, failures);
  double chance = 0;
  for (std::uint32_t own = treated.failures; own <= std::min(failures, treated.runs); ++own)
    chance +=
        std::exp(log_choose(treated.runs, own) + log_choose(control.runs, failures - own) - ways);
  return chance;
}

std::uint32_t runs_to_prove_a_fix(FailureCount before, double bar) {
  constexpr std::uint32_t kFewestRuns = 20;
  const auto at_rate = [&](double rate) {
    return rate < 1 ? static_cast<std::uint32_t>(std::ceil(std::log(bar) / std::log1p(-rate))) : 0;
  };
  const std::uint32_t most = at_rate(kAssumedFixRate);
  if (before.failures == 0) return most;
  // Each clean run makes the next likelier, as it lowers the estimate (Jeffreys' prior).
  std::uint32_t runs = 0;
  for (double chance = 1; chance > bar && runs < most; ++runs)
    chance *= (before.runs - before.failures + runs + 0.5) / (before.runs + runs + 1.0);
  return std::max({runs, at_rate(before.rate()), kFewestRuns});
}

}  // namespace flaky::experiment
