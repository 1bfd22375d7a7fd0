#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

#include "execute/arguments.hpp"
#include "model/objection.hpp"

namespace flaky::execute {

/// What CTest's `--output-log` tells and its JUnit report does not.
struct CtestLog {
  std::filesystem::path build_folder;
  /// Names of tests, each once.
  Words started;
  /// How many tests were to run.
  std::size_t planned = 0;
  std::optional<objection::RoundFault> fault;
};

CtestLog read_ctest_log(const std::filesystem::path& path);

}  // namespace flaky::execute
