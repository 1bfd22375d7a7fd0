#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "model/history.hpp"

/// A job or a test command that dies leaves no report, and a known flake elsewhere in the run must
/// not pass for the reason why the tests failed.
namespace flaky::app {

/// The variants that most of the workflow's latest runs had, and `current` lacks.
std::vector<std::string> missing_variants(const History& past, const History& current);

/// The patterns that name one file or folder outright, where there is none.
std::vector<std::string> missing_files(const std::filesystem::path& workspace,
                                       const std::vector<std::string>& patterns);

}  // namespace flaky::app
