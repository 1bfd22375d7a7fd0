#pragma once

#include <vector>

#include "judge/recurrence.hpp"

namespace flaky::judge {

/// A flake that fails most runs makes streaks, each of which looks like a breakage. These are the
/// errors with three streaks or more on the default branch, whose passes fall as chance would have
/// it.
std::vector<Recurrence> find_frequent_failures(const Record& record, const RunTable& runs);

}  // namespace flaky::judge
