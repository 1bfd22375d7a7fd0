#pragma once

#include <cstddef>
#include <optional>

#include "judge/blame.hpp"

namespace flaky::judge {

struct MissingTests {
  std::size_t missing = 0;
  std::size_t usual = 0;
};

/// Finds that many of the variant's usual tests did not run, as when a runner stops at its first
/// failure or a shard dies. With `one_shard`, the run is held only to its shard's usual size.
std::optional<MissingTests> find_missing_tests(const Records& records, const Subject& subject,
                                               bool one_shard);

}  // namespace flaky::judge
