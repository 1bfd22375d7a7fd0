#include "publish/quarantine/push.hpp"

#include <algorithm>
#include <vector>

namespace flaky::publish {

bool push_proposal(Repository& repository, const RollingState& state, const NextProposal& next,
                   std::string_view subject) {
  const RollingBranch* branch = state.branch ? &*state.branch : nullptr;
  const bool builds_on_head =
      branch != nullptr && !branch->base_rewritten && (state.open || branch->shared);
  const CommitStamp stamp{next.base.sha, next.base_files.store_with(next.files.ours),
                          !next.files.kept.empty() || (builds_on_head && branch->shared)};
  const std::string tree =
      next.files.kept.empty() ? stamp.tree : next.base_files.store_with(next.files.all);
  std::vector<std::string> parents;
  if (builds_on_head) parents.push_back(branch->head.sha);
  if (next.base_conflicts.empty() && std::ranges::count(parents, next.base.sha) == 0)
    parents.push_back(next.base.sha);
  const std::string commit =
      repository.create_commit(commit_message(subject, stamp), tree, parents);

  if (branch == nullptr) return repository.create_branch(kQuarantineBranch, commit);
  if (repository.advance_branch(kQuarantineBranch, commit)) return true;
  if (builds_on_head || repository.branch_head(kQuarantineBranch) != branch->head.sha) return false;
  // The branch holds nothing but our own old proposals, or holds what the base branch dropped.
  repository.reset_branch(kQuarantineBranch, commit);
  return true;
}

}  // namespace flaky::publish
