#pragma once

#include <cstdint>

namespace flaky {

/// What a failure, or a pass on a retry, turned out to be.
enum class FailureFinding : std::uint8_t {
  unexplained,
  // Flakes.
  /// It passed as well, in the experiments that the run sums up.
  in_experiments,
  passed_on_retry,
  same_commit,
  recurring,
  /// No evidence by itself, but like the other flakes of a test that is shown to be flaky.
  like_its_flakes,
  flipping,
  // Explained otherwise.
  pull_request_change,
  default_branch_broken,
  mass_failure,
  failing_streak,
};

}  // namespace flaky
