#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "model/time.hpp"
#include "reports/checkout.hpp"
#include "support/limits.hpp"

namespace flaky::collect {

/// This job's place in the matrix.
struct Leg {
  std::string variant;
  std::string shard;
};

struct Settings {
  std::vector<std::string> artifact_patterns;
  std::string history_branch;
  /// The most requests that one step spends on filling in the history.
  std::uint64_t request_budget = 0;
  Days window{};
  Days keep{};
  Limits limits;
  /// False where the user has turned uploads off, so that none is missed.
  bool upload = true;
  /// Tells the packages of the tests in report artifacts; may be null.
  std::shared_ptr<const reports::Checkout> checkout;
};

}  // namespace flaky::collect
