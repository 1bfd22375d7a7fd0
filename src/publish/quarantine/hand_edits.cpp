#include "publish/quarantine/hand_edits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "quarantine/list_merge.hpp"
#include "quarantine/renamed_entries.hpp"
#include "quarantine/source_facts.hpp"
#include "support/text.hpp"

namespace flaky::publish {
namespace hand_edits {
namespace {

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
    // Their changes may only have touched a marker that now goes, or an import that we need again.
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

}  // namespace
}  // namespace hand_edits

BranchReview review_branch(RollingBranch& branch, GitObjects& objects, const quarantine::List& base,
                           const quarantine::Evidence& evidence, const std::string& tests_root) {
  using namespace hand_edits;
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

  hand_edits::Composer composer{base, *branch, objects};
  for (const auto& [path, theirs] : branch->touched) {
    const FileVersion ours = next.ours.contains(path) ? next.ours.at(path) : base.at(path);
    const bool held = held_files.contains(path);
    const std::optional<FileVersion> merged = path == quarantine::kListPath
                                                  ? composer.with_list_edits(path, plan.list, ours)
                                              : held ? composer.theirs_alone(path)
                                                     : composer.with_source_edits(path, ours);
    if (!merged) {
      (held ? next.conflicts : next.clashes).push_back(path);
    } else if (!objects.same(*merged, ours)) {
      next.kept.push_back(path);
      next.all[path] = *merged;
    }
  }
  std::erase_if(next.all,
                [&](const auto& file) { return objects.same(file.second, base.at(file.first)); });
  return next;
}

RollingBranch without_proposal(RollingBranch branch, GitObjects& objects) {
  const quarantine::Plan nothing{
      .list = hand_edits::list_on_branch(branch.fork_files.at(std::string{quarantine::kListPath}),
                                         objects)};
  Composition rest = compose_branch(nothing, branch.fork_files, &branch, {}, objects);
  for (const std::string& path : rest.clashes) rest.all[path] = branch.touched.at(path);
  branch.touched = std::move(rest.all);
  branch.proposal.clear();
  return branch;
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
