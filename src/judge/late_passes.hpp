#pragma once

#include <vector>

#include "model/history.hpp"
#include "model/verdict.hpp"

namespace flaky::judge {

struct LateTest {
  /// In the current run's tables.
  TestIndex test = 0;
  std::string message;
};

/// The tests that passed in `current` on a retry, or after an earlier attempt had failed them.
std::vector<LateTest> find_late_passes(const History& current, const History& history,
                                       const Judgement& judgement);

}  // namespace flaky::judge
