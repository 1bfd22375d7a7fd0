#pragma once

#include <functional>
#include <set>
#include <vector>

#include "execute/round.hpp"

namespace flaky::execute {

using Selection = std::vector<const TestResult*>;

/// The tests of `round` with these names, in its order.
Selection select_alone(const Round& round, const std::set<TestName>& names);

/// Those, with the tests that ran before each in its process: the nearest that fit in `time`, and
/// every one that `always` picks.
Selection select_with_earlier(const Round& round, const std::set<TestName>& names, Seconds time,
                              const std::function<bool(const TestResult&)>& always);

/// How long they took, by their report.
Seconds time_of(const Selection& tests);

}  // namespace flaky::execute
