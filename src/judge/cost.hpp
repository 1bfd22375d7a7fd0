#pragma once

#include <vector>

#include "judge/evidence.hpp"

namespace flaky::judge {

/// Prices flakes in red runs, pull requests hit and minutes re-run.
class CostTable {
 public:
  explicit CostTable(const Records& records);
  /// Inside the latest window.
  [[nodiscard]] Cost of(const Evidence& evidence) const;

 private:
  const Records& records_;
  /// For each slot, what each of its failures owes for the next attempt; 0 where there was none.
  std::vector<double> rerun_minutes_;
};

}  // namespace flaky::judge
