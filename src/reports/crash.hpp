#pragma once

#include <string_view>

#include "reports/report.hpp"

/// Runners show a crash or a data race as an ordinary failure of whichever test was running.
namespace flaky::reports {

bool tells_of_race(std::string_view text);
bool tells_of_crash(std::string_view text);

/// Sets `Report::crash` if the text tells of either. `where` is a test or a package.
void look_for_crash(std::string_view text, std::string_view where, Report& report);
/// The same for every error of the tests that failed.
void look_for_crashes(Report& report);

}  // namespace flaky::reports
