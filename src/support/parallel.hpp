#pragma once

#include <cstddef>
#include <functional>

namespace flaky {

/// The cores this process may use.
std::size_t core_count();
/// Pins this process and its children to as few cores as possible. Returns the number of cores.
std::size_t narrow_to_fewest_cores();

/// Calls `work(item, worker)` for each item below `items`, on at most `workers` threads. Items
/// start in order. The first exception stops further items and is thrown again here.
void parallel_for(std::size_t items, std::size_t workers,
                  const std::function<void(std::size_t item, std::size_t worker)>& work);

}  // namespace flaky
