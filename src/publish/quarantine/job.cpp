#include "publish/quarantine/job.hpp"

#include <chrono>

namespace flaky::publish {

quarantine::PlanInputs plan_inputs_of(const QuarantineJob& job) {
  const std::vector<Run>& runs = job.findings.history.runs;
  const bool dated = !runs.empty() && runs.back().info.time_source != TimeSource::name_order;
  // The list keeps times to the second.
  return {.rules = job.settings.rules,
          .tests_root = job.settings.tests_root,
          .today = std::chrono::floor<std::chrono::seconds>(
              dated ? job.findings.judgement.window_end : job.now),
          .now = job.now,
          .history_complete = job.history_complete && !runs.empty()};
}

}  // namespace flaky::publish
