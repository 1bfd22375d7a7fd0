#pragma once

#include <cstddef>
#include <functional>

#include "model/history.hpp"

namespace flaky::history {

/// Which results belong to another test than the one that they were reported for.
struct ResultMoves {
  TestSet sources;
  /// Runs of one kind that hold the same tests have the same moves, which are worked out once.
  std::function<std::size_t(const Run&)> kind_of;
  /// The test itself where its result stays, and `kNoTest` where it is dropped.
  std::function<TestIndex(const Run&, TestIndex)> destination;
};

/// Moves outcomes, errors and samples, but never onto a test that the run holds already. Tests that
/// are left with no result are dropped, so positions change.
void move_results(History& history, const ResultMoves& moves);

}  // namespace flaky::history
