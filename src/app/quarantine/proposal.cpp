#include "app/quarantine/proposal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "app/quarantine/outcome.hpp"

namespace flaky::app {
namespace {

void recall_pull_requests(const std::vector<github::PullRequest>& pulls, github::Insiders& insiders,
                          Timestamp now, RollingState& state) {
  for (const github::PullRequest& pull : pulls) {
    const bool believed = insiders.wrote(pull);
    const auto ledger = believed ? quarantine::read_ledger(pull.body) : std::nullopt;
    const auto ended = pull.open
                           ? std::nullopt
                           : std::optional{pull.merged_at.value_or(pull.closed_at.value_or(now))};
    if (ledger) state.recollection.add(*ledger, ended, pull.merged_at.has_value());
    if (pull.open && !state.open) {
      state.open = pull;
      state.ledger = ledger.value_or(quarantine::Ledger{});
    }
    if (&pull == &pulls.front() && believed && !ledger && !pull.merged_at)
      state.closed_without_ledger = ended;
  }
}

/// With no pull request open, the branch is either left over or waits for one to be opened.
void sort_out_leftovers(const std::vector<github::PullRequest>& pulls, RollingState& state) {
  RollingBranch& branch = *state.branch;
  const auto last = std::ranges::find(pulls, branch.head.sha, &github::PullRequest::head_commit);
  state.abandoned = last != pulls.end();
  if (!state.abandoned || last != pulls.begin()) state.closed_without_ledger.reset();
  const Timestamp committed = branch.head.committed_at;
  if (state.abandoned && last->merged_at && committed != Timestamp{} &&
      committed < *last->merged_at) {
    // The base branch has all that people did here, though after a squash not their commits.
    branch.touched.clear();
    branch.shared = false;
  }
}

/// Tells the plan what the branch proposes and what people made of it. Returns whether a test has
/// been out for so long that it may be proposed again.
bool heed_branch(BranchReview review, const quarantine::List& list, RollingState& state,
                 quarantine::Circumstances& given) {
  bool lapsed = false;
  for (const std::string& id : review.taken_out) {
    const std::string standing = quarantine::standing_of(list, id);
    const Timestamp noticed =
        state.open ? given.now
                   : state.closed_without_ledger.value_or(state.branch->head.committed_at);
    const auto [seen, is_new] = state.ledger.taken_out.emplace(standing, noticed);
    state.unsaved_rejections |= is_new;
    lapsed |= given.now - seen->second >= quarantine::kRejectionLasts;
    given.recollection.turned_down[standing] = seen->second;
  }
  if (state.closed_without_ledger) {
    for (const auto& [id, change] : review.pending) {
      given.recollection.turned_down[quarantine::standing_of(list, id)] =
          *state.closed_without_ledger;
    }
  } else {
    given.pending = std::move(review.pending);
    given.held_tests = std::move(review.edited);
  }
  return lapsed;
}

Proposal propose_on(const github::Commit& base, const QuarantineJob& job, RollingState& state,
                    GitObjects& objects) {
  Proposal next{base, {objects, base.tree}};
  const quarantine::List list = quarantine::read_list(next.base_files);
  next.evidence = std::make_unique<quarantine::Evidence>(job.findings, job.policy, list);
  quarantine::Circumstances given = circumstances_of(job);
  given.by_pull_request = true;
  given.recollection = state.recollection;
  next.history_complete = given.history_complete;

  std::optional<RollingBranch> branch = state.branch;
  bool starts_over = state.abandoned;
  if (branch && (!state.abandoned || state.closed_without_ledger)) {
    starts_over |=
        heed_branch(review_branch(*branch, objects, list, *next.evidence, given.tests_root), list,
                    state, given);
  }
  if (branch && starts_over) branch = without_proposal(*branch, objects);
  // Each round holds more files, so this ends.
  do {
    given.held_files.insert(next.files.clashes.begin(), next.files.clashes.end());
    next.plan = quarantine::make_plan(*next.evidence, next.base_files, list, given);
    next.files = compose_branch(next.plan, next.base_files, branch ? &*branch : nullptr,
                                given.held_files, objects);
  } while (!next.files.clashes.empty());
  return next;
}

}  // namespace

RollingState read_rolling_state(GitObjects& objects, github::Insiders& insiders,
                                const std::string& base_branch, Timestamp now) {
  github::Client& client = objects.client();
  // Pull requests first: if one is merged meanwhile, the base branch is then seen with it.
  const auto pulls = github::pulls_from(client, kQuarantineBranch);
  const auto tip = github::branch_head(client, base_branch);
  if (!tip) {
    throw Error{fmt::format("{} has no branch {}, or the token lacks `contents: read`.",
                            client.repository(), base_branch)};
  }
  RollingState state{.base_tip = github::read_commit(client, *tip),
                     .branch = read_rolling_branch(objects, *tip)};
  recall_pull_requests(pulls, insiders, now, state);
  if (state.open) state.closed_without_ledger.reset();
  if (state.branch && !state.open) sort_out_leftovers(pulls, state);
  return state;
}

Proposal make_proposal(const QuarantineJob& job, RollingState& state, GitObjects& objects) {
  Proposal on_tip = propose_on(state.base_tip, job, state, objects);
  if (on_tip.files.conflicts.empty()) return on_tip;
  if (!state.open) {
    // Nobody is there to resolve it, and it must not keep new tests out for ever.
    for (const std::string& path : on_tip.files.conflicts) state.branch->touched.erase(path);
    Proposal without = propose_on(state.base_tip, job, state, objects);
    without.left_behind = std::move(on_tip.files.conflicts);
    return without;
  }
  // A commit with the tip as a parent would have to settle the conflict, and lose one side.
  Proposal on_fork = propose_on(state.branch->fork, job, state, objects);
  on_fork.stuck_on = std::move(on_tip.files.conflicts);
  return on_fork;
}

}  // namespace flaky::app
