#pragma once

#include <functional>
#include <set>
#include <vector>

#include "execute/round.hpp"

namespace flaky::execute {

using Selection = std::vector<const TestResult*>;

/// The tests of `round` with these names, in its order.
Selection select_alone(const Round& round, const std::set<TestName>& names);

/// Picks earlier tests, nearest first, for as long as they fit in `time`.
struct EarlierTests {
  std::function<bool(const TestResult&)> picks;
  Seconds time = Seconds::max();
};

/// Those, with the tests that ran before each in its process and that any of `earlier` takes.
Selection select_with_earlier(const Round& round, const std::set<TestName>& names,
                              const std::vector<EarlierTests>& earlier);

/// How long they took, by their report.
Seconds time_of(const Selection& tests);

}  // namespace flaky::execute
