#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace flaky {

/// The logarithm of the number of ways to take `count` things.
inline double log_choose(std::size_t from, std::size_t count) {
  double sum = 0;
  for (std::size_t step = 1; step <= std::min(count, from - count); ++step)
    sum += std::log(static_cast<double>(from - step + 1) / static_cast<double>(step));
  return sum;
}

/// Fisher's exact test: the chance that a random draw of `drawn` from `all` runs includes at least
/// `hits` of the `marked` runs.
inline double hypergeometric_tail(std::size_t hits, std::size_t drawn, std::size_t marked,
                                  std::size_t all) {
  double chance = 0;
  for (; hits <= std::min(drawn, marked); ++hits) {
    chance += std::exp(log_choose(marked, hits) + log_choose(all - marked, drawn - hits) -
                       log_choose(all, drawn));
  }
  return chance;
}

}  // namespace flaky
