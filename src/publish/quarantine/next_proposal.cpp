#include "publish/quarantine/next_proposal.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/text.hpp"

namespace flaky::publish {
namespace {

struct BranchReview {
  quarantine::PendingChanges pending;
  /// Tests whose entry or marker a person put back as it is on the base branch.
  std::vector<std::string> taken_out;
  /// Tests whose entry a person edited.
  std::set<std::string> edited;
};

using quarantine::Entry;
using quarantine::List;

List list_on_branch(const FileVersion& file, GitObjects& objects) {
  try {
    return quarantine::parse_list(objects.bytes(file));
  } catch (const Error& error) {
    throw Error{fmt::format("On the branch {}, {}", kQuarantineBranch, error.what())};
  }
}

bool same_entry(const Entry* one, const Entry* other) {
  return one == nullptr || other == nullptr ? one == other : *one == *other;
}

/// Whether a person took off a marker that we proposed, or put back one that we took off. A marker
/// that they only changed is still there.
bool marker_undone(const Entry* was, const Entry* proposed, const RollingBranch& branch,
                   quarantine::SourceFacts& facts, const quarantine::Evidence& evidence) {
  if (proposed == nullptr) return false;
  const auto before = was == nullptr ? std::nullopt : quarantine::marker_of(*was);
  const auto after = quarantine::marker_of(*proposed);
  if (before == after || !branch.touched.contains((after ? after : before)->file)) return false;
  const auto cover = facts.cover(evidence.test_of(*proposed), after ? *proposed : *was);
  return (cover.marker || cover.foreign) != after.has_value();
}

std::set<std::string_view> distinct_lines(std::string_view text) {
  const auto lines = split(text, '\n');
  return {lines.begin(), lines.end()};
}

class Composer {
 public:
  Composer(const Snapshot& base, const RollingBranch& branch, GitObjects& objects)
      : base_{base}, branch_{branch}, objects_{objects} {}

  FileVersion with_list_edits(const std::string& path, const List& planned,
                              const FileVersion& ours) {
    const FileVersion& theirs = branch_.touched.at(path);
    const List persons = list_on_branch(theirs, objects_);
    const List merged =
        quarantine::merge_lists(list_on_branch(branch_.proposed(path), objects_), planned, persons);
    if (merged == planned && (merged != persons || objects_.same(ours, base_.at(path))))
      return ours;
    if (merged == persons) return theirs;
    return ours.holding(quarantine::format_list_like(merged, objects_.bytes(ours)));
  }

  std::optional<FileVersion> with_source_edits(const std::string& path, const FileVersion& ours) {
    const FileVersion bare = without_our_markers(path);
    const FileVersion forked = branch_.fork_files.at(path);
    if (objects_.same(bare, forked)) return ours;
    auto merged = objects_.merge(branch_.proposed(path), branch_.touched.at(path), ours);
    const bool as_before = objects_.same(ours, branch_.proposed(path));
    if (merged && (as_before || !loses_our_lines(path, ours, *merged))) return merged;
    // People's edits may conflict only with our old markers and imports, so retry without those.
    merged = objects_.merge(forked, bare, ours);
    return merged && !loses_our_lines(path, ours, *merged) ? merged : std::nullopt;
  }

  /// People's version of the file, brought up to the base branch.
  std::optional<FileVersion> theirs_alone(const std::string& path) {
    return objects_.merge(branch_.fork_files.at(path), branch_.touched.at(path), base_.at(path));
  }

 private:
  /// People's version of a file, less the markers and imports that we proposed.
  FileVersion without_our_markers(const std::string& path) {
    const FileVersion& theirs = branch_.touched.at(path);
    const std::string list_path{quarantine::kListPath};
    const auto merged_markers =
        quarantine::markers_of(list_on_branch(branch_.fork_files.at(list_path), objects_));
    const auto markers =
        quarantine::markers_of(list_on_branch(branch_.proposed(list_path), objects_));
    Snapshot files = branch_.files;
    source::MarkerEditor editor{files, {}, markers};
    auto added = markers;
    std::erase_if(added, [&](const source::Marker& marker) {
      return marker.file != path || std::ranges::count(merged_markers, marker) > 0;
    });
    editor.remove(added);
    const auto edits = editor.edits();
    return edits.empty() ? theirs : theirs.holding(edits.front().after);
  }

  /// A clean merge can still be wrong: a person removes an import, and a new marker needs it.
  bool loses_our_lines(const std::string& path, const FileVersion& ours,
                       const FileVersion& merged) {
    if (objects_.same(ours, base_.at(path))) return false;
    const std::string old_text = objects_.bytes(base_.at(path));
    const std::string our_text = objects_.bytes(ours);
    const std::string merged_text = objects_.bytes(merged);
    const auto old_lines = distinct_lines(old_text);
    const auto merged_lines = distinct_lines(merged_text);
    return std::ranges::any_of(distinct_lines(our_text), [&](std::string_view line) {
      return !old_lines.contains(line) && !merged_lines.contains(line);
    });
  }

  const Snapshot& base_;
  const RollingBranch& branch_;
  GitObjects& objects_;
};

BranchReview review_branch(RollingBranch& branch, GitObjects& objects, const quarantine::List& base,
                           const quarantine::Evidence& evidence, const std::string& tests_root) {
  const std::string path{quarantine::kListPath};
  const auto followed = [&](const FileVersion& file) {
    return quarantine::follow_renames(list_on_branch(file, objects), evidence.findings()).list;
  };
  const List was = followed(branch.fork_files.at(path));
  const List proposed = followed(branch.proposed(path));
  BranchReview review{.pending = quarantine::pending_changes(was, proposed, base)};
  if (branch.touched.empty()) return review;

  const List found = followed(branch.files.at(path));
  quarantine::SourceFacts facts{branch.files, tests_root, proposed};
  for (const auto& [id, change] : review.pending) {
    if (same_entry(found.find(id), was.find(id)) ||
        marker_undone(was.find(id), proposed.find(id), branch, facts, evidence)) {
      review.taken_out.push_back(id);
    }
  }
  for (const std::string& id : review.taken_out) review.pending.erase(id);
  for (const List* side : {&found, &proposed}) {
    for (const auto& [id, entry] : side->tests) {
      if (!same_entry(found.find(id), proposed.find(id))) review.edited.insert(id);
    }
  }
  for (const std::string& id : review.taken_out) review.edited.erase(id);
  return review;
}

/// `branch` may be null.
Composition compose_branch(const quarantine::Plan& plan, const Snapshot& base,
                           const RollingBranch* branch, const std::set<std::string>& held_files,
                           GitObjects& objects) {
  Composition next;
  for (const source::FileEdit& edit : plan.edits) {
    base.check_writable(edit.path);
    next.ours[edit.path] = base.at(edit.path).holding(edit.after);
  }
  next.all = next.ours;
  if (branch == nullptr) return next;

  Composer composer{base, *branch, objects};
  for (const auto& [path, theirs] : branch->touched) {
    const FileVersion ours = next.ours.contains(path) ? next.ours.at(path) : base.at(path);
    const bool held = held_files.contains(path);
    const std::optional<FileVersion> merged = path == quarantine::kListPath
                                                  ? composer.with_list_edits(path, plan.list, ours)
                                              : held ? composer.theirs_alone(path)
                                                     : composer.with_source_edits(path, ours);
    if (!merged) {
      (held ? next.base_conflicts : next.plan_conflicts).push_back(path);
    } else if (!objects.same(*merged, ours)) {
      next.kept.push_back(path);
      next.all[path] = *merged;
    }
  }
  std::erase_if(next.all,
                [&](const auto& file) { return objects.same(file.second, base.at(file.first)); });
  return next;
}

/// Removes our proposal from the branch and keeps people's other edits. Taking a test out of the
/// proposal then no longer counts as an edit.
RollingBranch without_proposal(RollingBranch branch, GitObjects& objects) {
  const quarantine::Plan nothing{
      .list = list_on_branch(branch.fork_files.at(std::string{quarantine::kListPath}), objects)};
  Composition rest = compose_branch(nothing, branch.fork_files, &branch, {}, objects);
  for (const std::string& path : rest.plan_conflicts) rest.all[path] = branch.touched.at(path);
  branch.touched = std::move(rest.all);
  branch.proposal.clear();
  return branch;
}

void read_past_proposals(const std::vector<Proposal>& past, Proposals& proposals, Timestamp now,
                         RollingState& state) {
  for (const Proposal& proposal : past) {
    const bool trusted = proposals.is_trusted(proposal);
    const auto hidden = trusted ? quarantine::read_hidden_state(proposal.body) : std::nullopt;
    const auto ended =
        proposal.open
            ? std::nullopt
            : std::optional{proposal.merged_at.value_or(proposal.closed_at.value_or(now))};
    if (hidden) state.past.add(*hidden, ended, proposal.merged_at.has_value());
    if (proposal.open && !state.open) {
      state.open = proposal;
      state.hidden = hidden.value_or(quarantine::HiddenState{});
    }
    if (&proposal == &past.front() && trusted && !hidden && !proposal.merged_at)
      state.closed_without_state = ended;
  }
}

/// With no open proposal, the branch is either left over from an old one or waiting for a new one.
void check_if_abandoned(const std::vector<Proposal>& past, RollingState& state) {
  RollingBranch& branch = *state.branch;
  const auto last = std::ranges::find(past, branch.head.sha, &Proposal::head_commit);
  state.abandoned = last != past.end();
  if (!state.abandoned || last != past.begin()) state.closed_without_state.reset();
  const Timestamp committed = branch.head.committed_at;
  if (state.abandoned && last->merged_at && committed != Timestamp{} &&
      committed < *last->merged_at) {
    // People's edits were merged into the base branch, even if a squash dropped their commits.
    branch.touched.clear();
    branch.shared = false;
  }
}

/// Passes the branch's pending changes and people's edits to the plan. Returns whether a rejection
/// has expired, so that its test may be proposed again.
bool apply_review(BranchReview review, const quarantine::List& list, RollingState& state,
                  quarantine::PlanInputs& given) {
  bool lapsed = false;
  for (const std::string& id : review.taken_out) {
    const std::string entry = quarantine::entry_state(list, id);
    const Timestamp noticed =
        state.open ? given.now
                   : state.closed_without_state.value_or(state.branch->head.committed_at);
    const auto [seen, is_new] = state.hidden.taken_out.emplace(entry, noticed);
    state.unsaved_rejections |= is_new;
    lapsed |= given.now - seen->second >= quarantine::kRejectionLasts;
    given.past.turned_down[entry] = seen->second;
  }
  if (state.closed_without_state) {
    for (const auto& [id, change] : review.pending) {
      given.past.turned_down[quarantine::entry_state(list, id)] = *state.closed_without_state;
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
  // Each pass adds to `held_files`, so the loop ends.
  do {
    given.held_files.insert(next.files.plan_conflicts.begin(), next.files.plan_conflicts.end());
    next.plan = quarantine::make_plan(*next.evidence, next.base_files, list, given);
    next.files = compose_branch(next.plan, next.base_files, branch ? &*branch : nullptr,
                                given.held_files, objects);
  } while (!next.files.plan_conflicts.empty());
  return next;
}

}  // namespace

RollingState read_rolling_state(GitObjects& objects, Proposals& proposals,
                                const std::string& base_branch, Timestamp now) {
  Repository& repository = objects.repository();
  // Read the proposals first, so that if one is merged meanwhile, the base branch includes it.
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
  if (on_tip.files.base_conflicts.empty()) return on_tip;
  if (!state.open || state.branch->base_rewritten) {
    // Drop the conflicting edits: either no pull request is open to resolve them in, or the older
    // base has commits that a force-push removed.
    for (const std::string& path : on_tip.files.base_conflicts) state.branch->touched.erase(path);
    NextProposal without = propose_on(state.base_tip, job, state, objects);
    without.left_behind = std::move(on_tip.files.base_conflicts);
    return without;
  }
  // Stay on the older base, since building on the tip would lose one side of the conflict.
  NextProposal on_fork = propose_on(state.branch->fork, job, state, objects);
  on_fork.base_conflicts = std::move(on_tip.files.base_conflicts);
  return on_fork;
}

bool merges_into(const RollingBranch& branch, const Snapshot& base, const FileVersions& wanted,
                 GitObjects& objects) {
  auto paths = branch.files.paths_unlike(branch.fork_files);
  for (const auto& [path, file] : wanted) paths.insert(path);
  return std::ranges::all_of(paths, [&](const std::string& path) {
    const auto merged =
        objects.merge(branch.fork_files.at(path), branch.files.at(path), base.at(path));
    return merged && objects.same(*merged, wanted.contains(path) ? wanted.at(path) : base.at(path));
  });
}

}  // namespace flaky::publish
