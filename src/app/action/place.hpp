#pragma once

#include "app/action/step.hpp"
#include "model/jobs.hpp"

/// Where a step stands among the run's jobs and the repository's commits, beyond what its event
/// says.
namespace flaky::app {

/// 0 where the runner does not tell.
std::int64_t job_id(const Step& step);

/// The caller costs a request, so it is asked for only where `results` may have to be told from
/// another call's.
JobCall find_job_call(const Step& step, const History& results, std::vector<Warning>& warnings);

/// Returns whether they could be read.
bool read_ancestors(Step& step, std::vector<std::string>& ancestors,
                    std::vector<Warning>& warnings);

}  // namespace flaky::app
