#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/time.hpp"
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
};

}  // namespace flaky::collect
