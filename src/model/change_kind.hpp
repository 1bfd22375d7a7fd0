#pragma once

#include <cstdint>
#include <string_view>

#include "model/run.hpp"

namespace flaky {

/// The start of the names of a merge queue's branches: `gh-readonly-queue/BASE/pr-N-COMMIT`.
inline constexpr std::string_view kQueuePrefix = "gh-readonly-queue/";

/// What a run tested.
enum class ChangeKind : std::uint8_t { branch, pull_request, merge_group };

inline ChangeKind change_kind(const RunInfo& run) {
  if (run.event == "merge_group" || run.branch.starts_with(kQueuePrefix))
    return ChangeKind::merge_group;
  return run.pull_request || run.event.starts_with("pull_request") ? ChangeKind::pull_request
                                                                   : ChangeKind::branch;
}

/// The run tested a change that is still to be merged.
inline bool is_proposed(const RunInfo& run) { return change_kind(run) != ChangeKind::branch; }

}  // namespace flaky
