#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "reports/report.hpp"

/// Stack traces, as the common languages print them.
namespace flaky::reports {

/// The clean lines of the text or, where it is very long, of its start and end.
std::vector<std::string> trace_lines(std::string_view raw);

/// Whether the line names a place in a stack.
bool is_frame(std::string_view line);
/// The same, in a test framework or a language's runtime.
bool is_framework_frame(std::string_view line);

/// Whether a file in a trace is the one that holds the test.
bool is_own_file(std::string_view path, const Case& test);

/// Clean, redacted and at most 2,000 bytes. Frameworks' frames are the first to go.
std::string failure_trace(const Failure& failure);

struct Place {
  std::string file;
  std::uint32_t line = 0;
};

/// A test's file and line as its report gives them or, failing that, as its trace shows them.
Place place_of(const Case& test, const Report& report);

}  // namespace flaky::reports
