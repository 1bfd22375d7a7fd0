#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "publish/posts.hpp"
#include "publish/quarantine/branch.hpp"
#include "publish/quarantine/job.hpp"

/// Works out the quarantine branch's next content, which keeps what people did on it.
namespace flaky::publish {

/// The proposals and the branch, as one attempt finds them.
struct RollingState {
  Commit base_tip;
  std::optional<Proposal> open;
  /// The open proposal's hidden state; blank if it is missing or untrusted.
  quarantine::HiddenState hidden;
  /// `hidden` has gained tests that people took out.
  bool unsaved_rejections = false;
  quarantine::PastProposals past;
  std::optional<RollingBranch> branch;
  /// The branch is left over from a proposal that was merged or closed.
  bool abandoned = false;
  /// When a maintainer closed that proposal, if its body has no hidden state.
  std::optional<Timestamp> closed_without_state;
};

RollingState read_rolling_state(GitObjects& objects, Proposals& proposals,
                                const std::string& base_branch, Timestamp now);

/// The branch's next content, as changes to the base branch.
struct Composition {
  /// The plan's edits alone.
  FileVersions ours;
  /// With people's changes.
  FileVersions all;
  /// The files in which `all` differs from `ours`.
  std::vector<std::string> kept;
  /// Files in which people's edits conflict with the plan's. The plan is then remade without
  /// editing them.
  std::vector<std::string> plan_conflicts;
  /// Files in which people's edits conflict with the base branch. These get the plan's version.
  std::vector<std::string> base_conflicts;
};

/// What the branch and the proposal should hold next.
struct NextProposal {
  /// The base branch's tip or, where people's changes conflict with that, the branch's own base.
  Commit base;
  Snapshot base_files;
  std::unique_ptr<quarantine::Evidence> evidence;
  quarantine::Plan plan;
  Composition files;
  bool history_complete = true;

  /// Files whose conflict keeps the branch on its own base.
  std::vector<std::string> base_conflicts;
  /// Files whose changes on an abandoned branch conflict, and stay only in its history.
  std::vector<std::string> left_behind;
};

NextProposal make_proposal(const QuarantineJob& job, RollingState& state, GitObjects& objects);

/// Whether merging the branch as it is would give `wanted` already, so that no push is needed.
bool merges_into(const RollingBranch& branch, const Snapshot& base, const FileVersions& wanted,
                 GitObjects& objects);

}  // namespace flaky::publish
