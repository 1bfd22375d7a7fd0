#pragma once

#include <set>
#include <string>

#include "publish/quarantine/destination.hpp"
#include "publish/quarantine/next_proposal.hpp"

namespace flaky::publish {

/// Opens, updates, closes and reopens the tracking issues, and notes each test's in `report`, which
/// is of the whole plan. `told` are the owners whom the proposal has mentioned.
void keep_tracking_issues(const Destination& destination, const NextProposal& next,
                          const std::set<std::string>& told, quarantine::Report& report);

}  // namespace flaky::publish
