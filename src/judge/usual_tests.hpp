#pragma once

#include <span>
#include <vector>

#include "model/history.hpp"

namespace flaky::judge {

/// The latest of `runs` that did not stop early, oldest first.
std::vector<const Run*> latest_whole_runs(const History& history, std::span<const Run> runs);

/// What the last of those ran, less the tests that are new in it, or that come and go.
TestSet usual_tests(std::span<const Run* const> whole_runs);

}  // namespace flaky::judge
