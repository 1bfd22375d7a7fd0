#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/history.hpp"
#include "model/run.hpp"

/// Handles reports of one run that disagree about a test, as when a command re-runs its failures
/// into a second report.
namespace flaky::reports {

/// Which tests passed and failed in one report.
struct ReportOutline {
  std::string path;
  std::optional<Timestamp> started_at;
  std::vector<TestIndex> passed;
  std::vector<TestIndex> failed;
};

struct Disagreements {
  /// Tests for which every failing report has a re-run report in which they passed. Sorted.
  std::vector<TestIndex> retried;
  /// How many other tests both passed and failed.
  std::size_t unexplained = 0;
};

Disagreements find_disagreements(const std::vector<ReportOutline>& reports, bool step_succeeded);

/// A run keeps one incident per test. If several reports fail the test, this combines their errors
/// into one signature, so that a known error cannot hide a new one.
class JointError {
 public:
  /// `signatures` is the table that the incident refers to. A pass on a retry does not count.
  void add(const Incident& incident, const std::vector<std::string>& signatures);
  /// The combined signature, or nullopt if the failures all have the same error.
  [[nodiscard]] std::optional<std::string> signature() const;

 private:
  std::set<std::string> errors_;
};

/// Applies `JointError` across the parts of one run, per variant, before `history::merge`. Looks
/// only at each part's last run.
void join_errors(std::vector<History>& parts);

}  // namespace flaky::reports
