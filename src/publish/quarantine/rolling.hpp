#pragma once

#include "publish/quarantine/destination.hpp"
#include "publish/quarantine/job.hpp"
#include "publish/quarantine/result.hpp"

namespace flaky::publish {

/// `--open-pr` and the Action: opens, updates or closes the one quarantine proposal, and keeps the
/// tracking issues.
QuarantineResult keep_proposal(const QuarantineJob& job, Destination destination);

}  // namespace flaky::publish
