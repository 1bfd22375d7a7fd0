#pragma once

#include <vector>

#include "model/error_detail.hpp"
#include "reports/report.hpp"

namespace flaky::reports {

/// The distinct errors of a case, from every assertion, hook and attempt.
std::vector<ErrorDetail> error_details(const Case& test, const Report& report);

}  // namespace flaky::reports
