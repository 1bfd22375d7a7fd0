#pragma once

#include <functional>
#include <string>
#include <vector>

#include "judge/records.hpp"
#include "model/blame.hpp"

namespace flaky::judge {

/// The run to triage, with the history whose tables it refers to. The judged history need not hold
/// it.
struct Subject {
  const History& tables;
  const Run& run;
  /// Where its pull request goes; empty for the default branch.
  std::string base_branch;
  /// Whether the change edits a test.
  std::function<bool(const Test&)> edits;
};

/// Whether two runs are parts of one.
bool is_same_run(const RunInfo& a, const RunInfo& b);

/// The slots of `lane` that come before the run; all of them if it has no time.
SlotRange slots_before(const RunTable& runs, const Lane& lane, const RunInfo& run);

/// Says of each of the run's failures whose it is. When in doubt, it is new.
std::vector<BlamedFailure> blame(const Records& records, const Subject& subject);

}  // namespace flaky::judge
