#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/run_cells.hpp"
#include "reports/report.hpp"

namespace flaky::reports {

// Stack traces, as the common languages print them.

/// The text's lines after `clean_text`. Of a very long text, only the start and the end.
std::vector<std::string> trace_lines(std::string_view raw);

/// Whether the line is a stack frame.
bool is_frame(std::string_view line);
/// Whether the line is a stack frame in a test framework or a language's runtime.
bool is_framework_frame(std::string_view line);

/// Whether a file in a trace is the one that holds the test.
bool is_own_file(std::string_view path, const Case& test);

/// The trace, cleaned, redacted and at most 2,000 bytes. Framework frames are dropped first.
std::string failure_trace(const Failure& failure);

struct Place {
  std::string file;
  std::uint32_t line = 0;
};

/// A test's file and line as its report gives them or, failing that, as its trace shows them.
Place place_of(const Case& test, const Report& report);

/// The error's type and message, cleaned, redacted and at most 500 bytes. If the report's message
/// is uninformative, such as "Failed" or a bare type, the trace's first useful lines are used.
std::string failure_message(const Failure& failure);

/// Whether the text is a generic failure message, such as "Failed" or "exited with error code 1".
bool is_stock_phrase(std::string_view text);

/// The log from the first line that looks like an error, or the whole log if none does.
std::span<const std::string> from_first_complaint(std::span<const std::string> log);

struct FailureSummary {
  std::string message;
  std::string signature;
};

/// The message to display, which may come from the test's log, and the signature, which never does.
FailureSummary summarise(const Failure& failure, std::string_view test_name);

// Runners show a crash or a data race as an ordinary failure of whichever test was running.

bool tells_of_race(std::string_view text);
bool tells_of_crash(std::string_view text);

/// Sets `Report::crash` if the text shows a crash or a data race. `where` is a test or a package.
void look_for_crash(std::string_view text, std::string_view where, Report& report);
/// Checks every error of every failed test, and also looks for a Go package that did not build.
void look_for_crashes(Report& report);

/// The distinct errors of a case, from every assertion, hook and attempt.
std::vector<ErrorDetail> error_details(const Case& test, const Report& report);

}  // namespace flaky::reports
