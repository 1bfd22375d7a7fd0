#pragma once

#include <string>
#include <vector>

#include "execute/driver.hpp"
#include "support/json.hpp"

namespace flaky::execute {

/// The configuration files that a nextest command may read.
class NextestConfig {
 public:
  explicit NextestConfig(const DriverSetting& setting);

  /// Wherever a profile of the user's may put a JUnit report.
  [[nodiscard]] std::vector<Path> report_paths() const;
  /// The chosen profile's `fail-fast`. Null where it is not set, or the profile is not known.
  [[nodiscard]] json::value fail_fast() const;

 private:
  /// Folders that may be the workspace's root.
  std::vector<Path> roots_;
  /// The one that prevails comes first.
  std::vector<json::value> files_;
  std::string profile_;
  Path target_folder_;
};

}  // namespace flaky::execute
