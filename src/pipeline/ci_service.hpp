#pragma once

#include <optional>
#include <string>

#include "model/run.hpp"
#include "support/environment.hpp"

namespace flaky::pipeline {

/// What a CI service's variables say about the job. Unknown fields are empty.
struct CiJob {
  RunInfo run;
  std::string shard;
  std::string default_branch;
  /// A pull request's target branch.
  std::string base_branch;
  /// The commit that the change started from or, for a push, that the branch was at before.
  std::string base_commit;
};

/// Whether any CI service runs us, known or not.
bool is_in_ci(const Environment& environment);

/// From the variables of GitLab, Jenkins, CircleCI, Buildkite or Azure Pipelines.
std::optional<CiJob> read_ci_job(const Environment& environment);

}  // namespace flaky::pipeline
