#pragma once

#include "reports/report.hpp"
#include "reports/test_ids.hpp"

namespace flaky::reports {

/// Leaves one case for each test, with an id of its own. Cases that share a name are joined where
/// their runner's dialect, or the test step's success, proves them attempts of one test, and are
/// otherwise named apart.
void identify(Report& report, TestIds& ids, bool step_succeeded = false);

}  // namespace flaky::reports
