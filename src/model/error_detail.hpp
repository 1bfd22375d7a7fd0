#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/run.hpp"

namespace flaky {

/// One error of a failure, in enough detail to tell it from another with the same signature.
/// Redacted and bounded.
struct ErrorDetail {
  /// What it said, less stack frames, line numbers and the context of a diff.
  std::string text;
  /// The way to it through the test's own file, innermost first: functions or, where the report
  /// shows them in their place, statements.
  std::string path;
  /// Without folders.
  std::string file;
  /// 0 where it is unknown, or `path` has the statement.
  std::uint32_t line = 0;
  /// The code on that line, where the report or a checkout showed it.
  std::string statement;

  /// Starts a line of `text` that says where outside the test's file it arose.
  static constexpr std::string_view kOrigin = "in: ";

  [[nodiscard]] bool says_nothing() const { return text.empty() && file.empty(); }
  [[nodiscard]] bool has_place() const;
};

Cell cell_of(TestIndex test, const ErrorDetail& error);
ErrorDetail error_in(std::string_view key, std::string_view value);

/// Of every attempt. None where the run was stored without them.
std::vector<ErrorDetail> errors_of(const Run& run, TestIndex test);

}  // namespace flaky
