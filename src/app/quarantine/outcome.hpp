#pragma once

#include "app/quarantine/job.hpp"
#include "quarantine/plan.hpp"

/// What the three ways of running the quarantine share.
namespace flaky::app {

/// With nothing remembered and nothing pending.
quarantine::Circumstances circumstances_of(const QuarantineJob& job);

/// All of a result that follows from the plan alone: no body, address or summary yet.
QuarantineResult result_of(const quarantine::Plan& plan, const quarantine::Evidence& evidence);

}  // namespace flaky::app
