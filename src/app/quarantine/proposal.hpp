#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "app/quarantine/hand_edits.hpp"
#include "app/quarantine/job.hpp"
#include "github/pulls.hpp"

namespace flaky::app {

/// The pull requests and the branch, as one pass finds them.
struct RollingState {
  github::Commit base_tip;
  std::optional<github::PullRequest> open;
  /// The open pull request's; blank where it has none that can be believed.
  quarantine::Ledger ledger;
  /// `ledger` has gained tests that people took out.
  bool unsaved_rejections = false;
  quarantine::Recollection recollection;
  std::optional<RollingBranch> branch;
  /// The branch is left over from a pull request that was merged or closed.
  bool abandoned = false;
  /// When a maintainer closed that pull request, if its body does not tell what it proposed.
  std::optional<Timestamp> closed_without_ledger;
};

RollingState read_rolling_state(GitObjects& objects, github::Insiders& insiders,
                                const std::string& base_branch, Timestamp now);

/// What the branch and the pull request should hold next.
struct Proposal {
  /// The base branch's tip or, where people's changes conflict with that, the branch's own base.
  github::Commit base;
  Snapshot base_files;
  std::unique_ptr<quarantine::Evidence> evidence;
  quarantine::Plan plan;
  Composition files;
  bool history_complete = true;

  /// Files whose conflict keeps the branch on its own base.
  std::vector<std::string> stuck_on;
  /// Files whose changes on an abandoned branch conflict, and stay only in its history.
  std::vector<std::string> left_behind;
};

Proposal make_proposal(const QuarantineJob& job, RollingState& state, GitObjects& objects);

}  // namespace flaky::app
