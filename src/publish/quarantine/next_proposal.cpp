#include "publish/quarantine/next_proposal.hpp"

#include <algorithm>
#include <utility>

#include "quarantine/renamed_entries.hpp"

namespace flaky::publish {
namespace {

void read_past_proposals(const std::vector<Proposal>& past, Proposals& proposals, Timestamp now,
                         RollingState& state) {
  for (const Proposal& proposal : past) {
    const bool believed = proposals.is_trusted(proposal);
    const auto hidden = believed ? quarantine::read_hidden_state(proposal.body) : std::nullopt;
    const auto ended =
        proposal.open
            ? std::nullopt
            : std::optional{proposal.merged_at.value_or(proposal.closed_at.value_or(now))};
    if (hidden) state.past.add(*hidden, ended, proposal.merged_at.has_value());
    if (proposal.open && !state.open) {
      state.open = proposal;
      state.hidden = hidden.value_or(quarantine::HiddenState{});
    }
    if (&proposal == &past.front() && believed && !hidden && !proposal.merged_at)
      state.closed_without_state = ended;
  }
}

/// With no proposal open, the branch is either left over or waits for one to be opened.
void check_if_abandoned(const std::vector<Proposal>& past, RollingState& state) {
  RollingBranch& branch = *state.branch;
  const auto last = std::ranges::find(past, branch.head.sha, &Proposal::head_commit);
  state.abandoned = last != past.end();
  if (!state.abandoned || last != past.begin()) state.closed_without_state.reset();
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
bool apply_review(BranchReview review, const quarantine::List& list, RollingState& state,
                  quarantine::PlanInputs& given) {
  bool lapsed = false;
  for (const std::string& id : review.taken_out) {
    const std::string standing = quarantine::standing_of(list, id);
    const Timestamp noticed =
        state.open ? given.now
                   : state.closed_without_state.value_or(state.branch->head.committed_at);
    const auto [seen, is_new] = state.hidden.taken_out.emplace(standing, noticed);
    state.unsaved_rejections |= is_new;
    lapsed |= given.now - seen->second >= quarantine::kRejectionLasts;
    given.past.turned_down[standing] = seen->second;
  }
  if (state.closed_without_state) {
    for (const auto& [id, change] : review.pending) {
      given.past.turned_down[quarantine::standing_of(list, id)] = *state.closed_without_state;
    }
  } else {
    given.pending = std::move(review.pending);
    given.held_tests = std::move(review.edited);
  }
  return lapsed;
}

NextProposal propose_on(const Commit& base, const QuarantineJob& job, RollingState& state,
                        GitObjects& objects) {
  NextProposal next{base, {objects, base.tree}};
  const quarantine::List list = quarantine::read_list(next.base_files);
  next.evidence = std::make_unique<quarantine::Evidence>(job.findings, job.policy, list);
  quarantine::PlanInputs given = plan_inputs_of(job);
  given.by_pull_request = true;
  given.past = state.past;
  next.history_complete = given.history_complete;

  std::optional<RollingBranch> branch = state.branch;
  bool starts_over = state.abandoned;
  if (branch && (!state.abandoned || state.closed_without_state)) {
    const quarantine::List followed = quarantine::follow_renames(list, job.findings).list;
    starts_over |=
        apply_review(review_branch(*branch, objects, followed, *next.evidence, given.tests_root),
                     followed, state, given);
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

RollingState read_rolling_state(GitObjects& objects, Proposals& proposals,
                                const std::string& base_branch, Timestamp now) {
  Repository& repository = objects.repository();
  // Proposals first: if one is merged meanwhile, the base branch is then seen with it.
  const auto past = proposals.list(kQuarantineBranch);
  const std::string tip = repository.required_branch_head(base_branch);
  RollingState state{.base_tip = repository.read_commit(tip),
                     .branch = read_rolling_branch(objects, base_branch, tip)};
  read_past_proposals(past, proposals, now, state);
  if (state.open) state.closed_without_state.reset();
  if (state.branch && !state.open) check_if_abandoned(past, state);
  return state;
}

NextProposal make_proposal(const QuarantineJob& job, RollingState& state, GitObjects& objects) {
  NextProposal on_tip = propose_on(state.base_tip, job, state, objects);
  if (on_tip.files.conflicts.empty()) return on_tip;
  if (!state.open || state.branch->base_rewritten) {
    // Nobody is there to resolve it, or the older base holds what must not come back.
    for (const std::string& path : on_tip.files.conflicts) state.branch->touched.erase(path);
    NextProposal without = propose_on(state.base_tip, job, state, objects);
    without.left_behind = std::move(on_tip.files.conflicts);
    return without;
  }
  // A commit with the tip as a parent would have to settle the conflict, and lose one side.
  NextProposal on_fork = propose_on(state.branch->fork, job, state, objects);
  on_fork.base_conflicts = std::move(on_tip.files.conflicts);
  return on_fork;
}

}  // namespace flaky::publish
