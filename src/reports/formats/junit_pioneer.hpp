#pragma once

#include "reports/report.hpp"

namespace flaky::reports {

/// JUnit Pioneer's `@RetryingTest` is reported as `name()[1]`, `name()[2]` and so on, with each
/// attempt that it retried as a skip. Joins them under the name that a plain `@Test` has, so that a
/// marker does not cut a test off from its history.
void join_pioneer_attempts(Report& report);

}  // namespace flaky::reports
