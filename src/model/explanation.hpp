#pragma once

#include <vector>

#include "model/failure_finding.hpp"
#include "model/history.hpp"
#include "model/rename.hpp"
#include "model/verdict.hpp"

namespace flaky {

/// One test's verdict, with each of its runs and what the judge made of it.
struct Explanation {
  struct Step {
    Execution execution;
    /// Meaningful where the execution has an incident.
    FailureFinding finding = FailureFinding::unexplained;
  };

  Verdict verdict;
  std::vector<Step> steps;
  /// Those that led to its id, oldest first.
  std::vector<Rename> renames;
};

}  // namespace flaky
