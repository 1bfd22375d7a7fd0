#include "publish/quarantine/branch.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "support/diff.hpp"
#include "support/text.hpp"

namespace flaky::publish {
namespace {

constexpr std::size_t kLongestWalk = 100;

std::optional<CommitStamp> stamp_of(const std::string& message) {
  // A squashed commit has several trailers; the last is the newest.
  static const RE2 trailer{R"((?s).*\nFlaky-Detector: base=(\w+) tree=(\w+)( shared)?)"};
  CommitStamp stamp;
  std::string shared;
  if (!RE2::PartialMatch(message, trailer, &stamp.base, &stamp.tree, &shared)) return std::nullopt;
  stamp.shared = !shared.empty();
  return stamp;
}

struct Origin {
  std::string fork;
  /// The stamp of our newest commit since `fork`.
  std::optional<CommitStamp> stamp;
  bool base_rewritten = false;
};

/// Follows first parents back to a commit of ours, or to one of the base branch's.
Origin walk_back(Repository& repository, Commit commit, const std::string& fork,
                 const std::string& base_tip) {
  std::vector<std::string> seen;
  while (commit.sha != fork && commit.sha != base_tip && seen.size() < kLongestWalk) {
    if (const auto stamp = stamp_of(commit.message))
      return {fork.empty() ? stamp->base : fork, stamp};
    seen.push_back(commit.sha);
    if (commit.parents.empty()) break;
    commit = repository.read_commit(commit.parents.front());
  }
  if (!fork.empty() || commit.sha == base_tip) return {fork.empty() ? base_tip : fork};
  std::string sha = base_tip;
  for (std::size_t step = 0; step < kLongestWalk; ++step) {
    if (std::ranges::count(seen, sha) > 0) return {sha};
    const auto parents = repository.read_commit(sha).parents;
    if (parents.empty()) break;
    sha = parents.front();
  }
  throw Error{
      fmt::format("The branch {} was not made by flaky-detector, and shares no recent commit with "
                  "the base branch. Rename or delete it.",
                  kQuarantineBranch)};
}

/// Returns the base branch's commit that `commit` merged in, found from our stamp or from the merge
/// message that git and "Update branch" write. Empty for any other commit.
std::string base_commit_in(const Commit& commit, const std::string& base_branch) {
  static const RE2 merge{R"(^Merge (?:remote-tracking branch '[^/']+/|branch ')([^']+)')"};
  std::string merged;
  if (commit.parents.size() == 2 && RE2::PartialMatch(commit.message, merge, &merged))
    return merged == base_branch ? commit.parents.back() : "";
  return stamp_of(commit.message).value_or(CommitStamp{}).base;
}

/// The newest commit that the branch took from the base branch, and that the base branch has lost.
std::string dropped_base_commit(const source::Comparison& compared,
                                const std::string& base_branch) {
  for (std::size_t at = compared.commits.size(); at-- > 0;) {
    std::string taken = base_commit_in(compared.commits[at], base_branch);
    if (std::ranges::count(compared.commits, taken, &Commit::sha) > 0) return taken;
  }
  return "";
}

Origin origin_of(Repository& repository, const Commit& head, const std::string& base_branch,
                 const std::string& base_tip) {
  auto own = stamp_of(head.message);
  if (own && own->tree != head.tree) own.reset();
  if (own && own->base == base_tip) return {own->base, own};
  const source::Comparison compared = repository.compare(base_tip, head.sha);
  const std::string dropped = dropped_base_commit(compared, base_branch);
  const bool rewritten = !dropped.empty() || compared.unrelated;
  if (own) return {own->base, own, rewritten};
  Origin origin{dropped.empty() ? compared.merge_base : dropped};
  // Unlike `walk_back`, this finds our commits behind the merge that `git pull` makes.
  for (const Commit& commit : compared.commits) {
    if (const auto stamp = stamp_of(commit.message)) origin.stamp = stamp;
  }
  if (!origin.stamp || origin.fork.empty())
    origin = walk_back(repository, head, origin.fork, base_tip);
  origin.base_rewritten = rewritten;
  return origin;
}

FileVersions proposal_on(const Snapshot& fork, const CommitStamp& stamp, GitObjects& objects) {
  FileVersions proposal;
  try {
    const Snapshot base{objects, objects.repository().read_commit(stamp.base).tree};
    const Snapshot ours{objects, stamp.tree};
    for (const std::string& path : ours.paths_unlike(base)) {
      if (const auto file = objects.merge(base.at(path), ours.at(path), fork.at(path)))
        proposal[path] = *file;
    }
  } catch (const source::MissingObject&) {
    // The server may have garbage-collected our tree. The unread files then count as people's
    // edits, and are kept.
    return proposal;
  }
  return proposal;
}

}  // namespace

FileVersion FileVersion::holding(std::optional<std::string> bytes) const {
  if (!bytes) return {};
  return {.mode = regular_file() ? mode : "100644", .content = std::move(bytes)};
}

const FileVersions& GitObjects::tree(const std::string& sha) {
  if (const auto known = trees_.find(sha); known != trees_.end()) return known->second;
  FileVersions files;
  for (const source::TreeEntry& entry : repository_.read_tree(sha)) {
    files[entry.path] = {entry.mode, entry.sha};
  }
  return trees_[sha] = std::move(files);
}

std::string GitObjects::bytes(const FileVersion& file) {
  if (!file.regular_file()) return {};
  if (file.content) return *file.content;
  if (const auto known = blobs_.find(file.sha); known != blobs_.end()) return known->second;
  return blobs_.emplace(file.sha, repository_.read_blob(file.sha)).first->second;
}

bool GitObjects::same(const FileVersion& one, const FileVersion& other) {
  if (one.mode != other.mode) return false;
  return one.content || other.content ? bytes(one) == bytes(other) : one.sha == other.sha;
}

std::optional<FileVersion> GitObjects::merge(const FileVersion& ancestor, const FileVersion& one,
                                             const FileVersion& other) {
  if (same(ancestor, one)) return other;
  if (same(ancestor, other) || same(one, other)) return one;
  for (const FileVersion* file : {&ancestor, &one, &other}) {
    if (!file->regular_file() || contains(bytes(*file), {"\0", 1})) return std::nullopt;
  }
  auto merged = merge_lines(bytes(ancestor), bytes(one), bytes(other));
  if (!merged) return std::nullopt;
  return (one.mode == ancestor.mode ? other : one).holding(std::move(merged));
}

Snapshot::Snapshot(GitObjects& objects, std::string tree)
    : objects_{&objects}, sha_{std::move(tree)}, files_{&objects.tree(sha_)} {}

const std::vector<std::string>& Snapshot::paths() {
  if (paths_.empty()) {
    for (const auto& [path, file] : *files_) {
      if (file.regular_file()) paths_.push_back(path);
    }
  }
  return paths_;
}

std::optional<std::string> Snapshot::read(const std::string& path) {
  const FileVersion file = at(path);
  return file.regular_file() ? std::optional{objects_->bytes(file)} : std::nullopt;
}

FileVersion Snapshot::at(const std::string& path) const {
  const auto found = files_->find(path);
  return found == files_->end() ? FileVersion{} : found->second;
}

std::set<std::string> Snapshot::paths_unlike(const Snapshot& other) const {
  std::set<std::string> paths;
  if (sha_ == other.sha_) return paths;
  for (const FileVersions* files : {files_, other.files_}) {
    for (const auto& [path, file] : *files) {
      if (!objects_->same(at(path), other.at(path))) paths.insert(path);
    }
  }
  return paths;
}

void Snapshot::check_writable(const std::string& path) const {
  for (std::size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    const std::string part = path.substr(0, end);
    if (at(part).exists() && (part != path || !at(part).regular_file())) {
      throw Error{fmt::format(
          "Cannot write {}: {} is a link, a submodule or a file in its way, and is left alone.",
          path, part)};
    }
  }
}

std::string Snapshot::store_with(const FileVersions& changes) const {
  std::vector<source::TreeChange> items;
  for (const auto& [path, file] : changes) {
    if (objects_->same(file, at(path))) continue;
    items.push_back({path, file.exists() ? file.mode : at(path).mode, file.content, file.sha});
  }
  return items.empty() ? sha_ : objects_->repository().create_tree(sha_, items);
}

std::string commit_message(std::string_view subject, const CommitStamp& stamp) {
  return fmt::format("{}\n\nFlaky-Detector: base={} tree={}{}\n", subject, stamp.base, stamp.tree,
                     stamp.shared ? " shared" : "");
}

FileVersion RollingBranch::proposed(const std::string& path) const {
  const auto found = proposal.find(path);
  return found == proposal.end() ? fork_files.at(path) : found->second;
}

std::optional<RollingBranch> read_rolling_branch(GitObjects& objects,
                                                 const std::string& base_branch,
                                                 const std::string& base_tip) {
  Repository& repository = objects.repository();
  const auto sha = repository.branch_head(kQuarantineBranch);
  if (!sha) return std::nullopt;
  const Commit head = repository.read_commit(*sha);
  const auto origin = origin_of(repository, head, base_branch, base_tip);
  const Commit fork = repository.read_commit(origin.fork);
  RollingBranch branch{head, {objects, head.tree}, fork, {objects, fork.tree}};
  if (origin.stamp) branch.proposal = proposal_on(branch.fork_files, *origin.stamp, objects);

  auto changed = branch.files.paths_unlike(branch.fork_files);
  for (const auto& [path, file] : branch.proposal) changed.insert(path);
  for (const std::string& path : changed) {
    const FileVersion file = branch.files.at(path);
    if (!objects.same(file, branch.proposed(path))) branch.touched[path] = file;
  }
  const auto own = stamp_of(head.message);
  branch.shared = head.sha != fork.sha && (!own || own->shared || !branch.touched.empty());
  branch.base_rewritten = origin.base_rewritten;
  return branch;
}

}  // namespace flaky::publish
