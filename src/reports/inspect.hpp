#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "model/error_detail.hpp"
#include "model/history.hpp"
#include "support/limits.hpp"

namespace flaky::reports {

struct InspectedTest {
  std::string id;
  Outcome outcome = Outcome::passed;
  std::uint16_t retries = 0;
  float seconds = 0;
  Runner runner = Runner::unknown;
  std::string file;
  std::uint32_t line = 0;
  /// Of the last failed attempt, if there was one.
  std::string message;
  std::string signature;
  std::string trace;
  /// Of every attempt.
  std::vector<ErrorDetail> errors;
};

struct Inspection {
  /// Each format once, in the order met.
  std::vector<std::string> formats;
  /// Test cases, before repeats are joined.
  std::size_t elements = 0;
  std::optional<Timestamp> started_at;
  std::vector<InspectedTest> tests;
  std::vector<Warning> warnings;
};

/// How a report is read, or each report in a zip or folder. Throws an `Error` that names the file
/// and the reason where none can be read.
Inspection inspect(const std::filesystem::path& path, const Limits& limits);

}  // namespace flaky::reports
