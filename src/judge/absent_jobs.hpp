#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "judge/run_table.hpp"
#include "model/jobs.hpp"

namespace flaky::judge {

/// The runs in which a job did not report, as when it was cancelled, filtered out or not re-run.
/// Another job's pass there says nothing of a test that fails in this one. Keeps the references.
class AbsentJobs {
 public:
  AbsentJobs(const History& history, const RunTable& runs);

  /// The slots that lack every job of their lane in which the test has had trouble.
  [[nodiscard]] std::vector<Slot> slots_without_troubled_jobs(TestIndex test) const;
  /// Ascending.
  [[nodiscard]] std::vector<Slot> slots_without(const Lane& lane, const JobPart& job) const;

 private:
  struct Job {
    const Lane* lane = nullptr;
    /// Ascending.
    std::vector<Slot> absences;
  };

  const History& history_;
  const RunTable& runs_;
  std::vector<Job> jobs_;
  /// Only for the lanes in which some job is ever absent.
  std::unordered_map<TestIndex, std::vector<std::uint32_t>> jobs_by_troubled_test_;
};

}  // namespace flaky::judge
