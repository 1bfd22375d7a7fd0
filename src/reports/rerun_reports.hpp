#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "model/run.hpp"

/// Some commands run their failures again into a second report.
namespace flaky::reports {

/// What one of a run's reports says of its tests.
struct ReportOutline {
  std::string path;
  std::optional<Timestamp> started_at;
  std::vector<TestIndex> passed;
  std::vector<TestIndex> failed;
};

struct Disagreements {
  /// Tests that passed in a report that is a re-run of each report in which they failed. Sorted.
  std::vector<TestIndex> retried;
  /// How many other tests both passed and failed.
  std::size_t unexplained = 0;
};

Disagreements find_disagreements(const std::vector<ReportOutline>& reports, bool step_succeeded);

}  // namespace flaky::reports
