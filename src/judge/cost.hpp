#pragma once

#include <vector>

#include "judge/records.hpp"

namespace flaky::judge {

/// For each run of the history.
std::vector<RunPrice> price_runs(const Records& records);

}  // namespace flaky::judge
