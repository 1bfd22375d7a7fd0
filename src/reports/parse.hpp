#pragma once

#include <string>
#include <string_view>

#include "reports/report.hpp"
#include "support/limits.hpp"

namespace flaky::reports {

inline constexpr std::string_view kNotAReport =
    "It is not a test report in a known format: JUnit XML, TRX, NUnit 3, xUnit.net, TestNG, CTRF, "
    "or the JSON of go test, Jest, Vitest or Playwright.";

/// Fills `report`, which then points into the changed `bytes`. Returns false for a sound file that
/// is something else than a report. Throws an `Error` with the reason, less the file's name.
bool parse_report(std::string& bytes, const Limits& limits, Report& report);

}  // namespace flaky::reports
