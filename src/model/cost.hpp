#pragma once

#include <set>
#include <span>

#include "model/history.hpp"
#include "model/verdict.hpp"

namespace flaky {

/// What the flakes of some of a repository's tests cost. A run that several hit counts once.
class CostSum {
 public:
  /// Keeps the references.
  CostSum(const History& history, std::span<const RunPrice> prices, Timestamp since)
      : history_{history}, prices_{prices}, since_{since} {}

  void add(const Verdict& verdict);

  [[nodiscard]] Cost cost() const { return cost_of(red_runs_, rerun_minutes_); }
  /// Had the runs that the gate kept green been red, and each been run again once.
  [[nodiscard]] Cost saved() const { return cost_of(green_runs_, saved_minutes_); }

 private:
  [[nodiscard]] Cost cost_of(const std::set<RunIndex>& runs, double minutes) const;

  const History& history_;
  std::span<const RunPrice> prices_;
  Timestamp since_;
  std::set<RunIndex> red_runs_;
  std::set<RunIndex> green_runs_;
  double rerun_minutes_ = 0;
  double saved_minutes_ = 0;
};

}  // namespace flaky
