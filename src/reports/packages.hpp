#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "reports/checkout.hpp"
#include "reports/report.hpp"

namespace flaky::reports {

/// What tells which package of a repository a report is from.
struct PackageClues {
  /// May be null.
  const Checkout* checkout = nullptr;
  /// Where the tests were started; may be empty.
  std::filesystem::path folder;
  /// Texts that may name the package, such as the job's name or its command.
  std::vector<std::string> labels;
};

/// Gives each case its `package`. `path` is the report's, and `run_path` that of the folder or zip
/// which holds its run.
void find_packages(Report& report, const std::string& path, const std::string& run_path,
                   const PackageClues& clues);

}  // namespace flaky::reports
