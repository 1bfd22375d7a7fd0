#pragma once

#include "model/history.hpp"

namespace flaky::judge {

/// Turns what the reports list into what was really run, ahead of judging. A set-up step has passed
/// wherever its tests ran, a pass from a cache is no execution, and a test that is run twice every
/// time is not being retried. The result is not for storing.
void count_executions(History& history);

}  // namespace flaky::judge
