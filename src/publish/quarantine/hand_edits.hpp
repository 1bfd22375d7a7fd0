#pragma once

#include <set>
#include <string>
#include <vector>

#include "publish/quarantine/branch.hpp"
#include "quarantine/plan.hpp"

/// What people did on the quarantine branch: what it says, and how it is kept.
namespace flaky::publish {

struct BranchReview {
  quarantine::PendingChanges pending;
  /// Tests whose entry or marker a person put back as it is on the base branch.
  std::vector<std::string> taken_out;
  /// Tests whose entry a person edited.
  std::set<std::string> edited;
};

BranchReview review_branch(RollingBranch& branch, GitObjects& objects, const quarantine::List& base,
                           const quarantine::Evidence& evidence, const std::string& tests_root);

/// The branch's next content, as changes to the base branch.
struct Composition {
  /// The plan's edits alone.
  FileVersions ours;
  /// With people's changes.
  FileVersions all;
  /// Where the two differ.
  std::vector<std::string> kept;
  /// Where people's changes conflict with the plan's, which calls for a plan that holds these
  /// files.
  std::vector<std::string> clashes;
  /// Where they conflict with the base branch. These files are as the plan has them.
  std::vector<std::string> conflicts;
};

/// `branch` may be null.
Composition compose_branch(const quarantine::Plan& plan, const Snapshot& base,
                           const RollingBranch* branch, const std::set<std::string>& held_files,
                           GitObjects& objects);

/// People's changes as if we had proposed nothing, so that taking a test out no longer is one.
RollingBranch without_proposal(RollingBranch branch, GitObjects& objects);

/// Whether merging the branch as it is would give `wanted` already, so that no push is needed.
bool merges_into(const RollingBranch& branch, const Snapshot& base, const FileVersions& wanted,
                 GitObjects& objects);

}  // namespace flaky::publish
