#pragma once

#include <string>

#include "reports/report.hpp"

namespace flaky::reports {

/// The error's type and message: clean, redacted and at most 500 bytes. Where the report's message
/// says nothing, such as "Failed" or a bare type, the trace's first telling lines stand in.
std::string failure_message(const Failure& failure);

}  // namespace flaky::reports
