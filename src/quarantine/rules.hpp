#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "model/quarantine.hpp"
#include "model/time.hpp"

namespace flaky::quarantine {

inline constexpr std::string_view kQuarantineBranch = "flaky-quarantine";

struct Rules {
  /// Wildcards for the ids or files of tests that are never added.
  std::vector<std::string> exclude;
  /// With 0, tests are listed and no source is edited.
  int retries = 2;
  /// Tests that one pull request adds.
  std::size_t max_additions = 25;
  /// How long a marker stays on before the test is tried without it.
  Days trial_after{30};
  /// When a quarantine is pointed out as old.
  Days old_after{90};
};

}  // namespace flaky::quarantine
