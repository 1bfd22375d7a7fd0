#pragma once

#include <string_view>

#include "publish/quarantine/next_proposal.hpp"

namespace flaky::publish {

/// Commits `next` to the quarantine branch, on top of any commits of people's; after a force-push
/// of the base branch, with their changes but without their commits. False where somebody else
/// moved the branch meanwhile.
bool push_proposal(Repository& repository, const RollingState& state, const NextProposal& next,
                   std::string_view subject);

}  // namespace flaky::publish
