#pragma once

#include <span>
#include <string>
#include <string_view>

#include "reports/report.hpp"

namespace flaky::reports {

/// The error's type and message: clean, redacted and at most 500 bytes. Where the report's message
/// says nothing, such as "Failed" or a bare type, the trace's first telling lines stand in.
std::string failure_message(const Failure& failure);

/// What a runner writes of any failure, such as "Failed" or "exited with error code 1".
bool is_stock_phrase(std::string_view text);

/// From the log's first complaint, or all of it.
std::span<const std::string> from_first_complaint(std::span<const std::string> log);

struct FailureSummary {
  std::string message;
  std::string signature;
};

/// The message for people, which may come from the test's log, and the signature, which never does.
FailureSummary summarise(const Failure& failure, std::string_view test_name);

}  // namespace flaky::reports
