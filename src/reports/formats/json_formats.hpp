#pragma once

#include <string_view>

#include "reports/report.hpp"
#include "support/json.hpp"
#include "support/limits.hpp"

namespace flaky::reports {

/// Lets through text that is not valid Unicode. Throws an `Error`.
json::value parse_report_json(std::string_view text, const Limits& limits,
                              std::size_t first_line = 1);

/// As `json_text`, without the copy.
std::string_view json_view(const json::value& value, std::string_view path);
/// From a number of milliseconds.
float json_seconds(const json::value& value, std::string_view path);
std::optional<Timestamp> json_time(const json::value& value, std::string_view path);

// The report points into `document`.
void read_ctrf(const json::value& document, Report& report);
/// Vitest writes the same format.
void read_jest(const json::value& document, Report& report);
void read_playwright(const json::value& document, Report& report);

/// The output of `go test -json`: an event on each line.
void read_go_events(std::string_view text, const Limits& limits, Report& report);

}  // namespace flaky::reports
