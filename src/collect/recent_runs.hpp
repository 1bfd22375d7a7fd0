#pragma once

#include <cstdint>
#include <functional>
#include <map>

#include "collect/backlog.hpp"

/// Finds the artifacts of a workflow's latest runs, at a cost that other workflows do not add to.
namespace flaky::collect {

/// How a run stands to the subject, nearest first.
enum class Kinship : std::uint8_t { own_run, own_change, base, other_change };

/// Expects a run of the subject's workflow.
Kinship kinship_of(const RunRecord& run, const Subject& subject, const std::string& default_branch);

struct RecentArtifacts {
  std::vector<Artifact> artifacts;
  /// Of each run that has one of them.
  std::map<std::int64_t, Kinship> kinship;
  /// The budget ended before all of the subject's, its change's and its base's were listed.
  bool cut_short = false;
};

/// Those of the subject's own run. Throws an `Error`, as the next does.
RecentArtifacts list_own_run(Backlog& backlog);

/// Those of the runs that the history may lack, in whole or in part. `is_held` tells whether it has
/// what the subject needs of a run's latest attempt.
RecentArtifacts list_recent_runs(Backlog& backlog,
                                 const std::function<bool(const RunRecord&)>& is_held);

}  // namespace flaky::collect
