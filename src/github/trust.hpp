#pragma once

#include <string_view>

#include "collect/run_store.hpp"

/// Which of GitHub's events are believed.
namespace flaky::github {

/// Runs of these events belong to the default branch, yet may test or pass on a fork's code.
bool may_relay_a_fork(std::string_view event);
/// Runs of these events execute nothing but their branch's own code.
bool runs_own_branch(std::string_view event);

collect::Trust trust_in(const collect::RunRecord& run, std::string_view default_branch);

}  // namespace flaky::github
