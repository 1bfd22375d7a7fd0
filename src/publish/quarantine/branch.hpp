#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "quarantine/plan.hpp"
#include "source/repository.hpp"
#include "source/source_tree.hpp"

namespace flaky::publish {

using source::Commit;
using source::Repository;

/// What a path holds: a Git object, bytes that are not stored yet, or nothing.
struct FileVersion {
  std::string mode;
  std::string sha;
  std::optional<std::string> content;

  [[nodiscard]] bool exists() const { return !mode.empty(); }
  [[nodiscard]] bool regular_file() const { return mode.starts_with("100"); }
  /// A version with these bytes and this file's mode. No bytes means no file.
  [[nodiscard]] FileVersion holding(std::optional<std::string> bytes) const;
};

using FileVersions = std::map<std::string, FileVersion>;

/// A repository's trees and blobs, each fetched once.
class GitObjects {
 public:
  explicit GitObjects(Repository& repository) : repository_{repository} {}

  [[nodiscard]] Repository& repository() const { return repository_; }
  const FileVersions& tree(const std::string& sha);
  /// Empty for what is not a regular file.
  std::string bytes(const FileVersion& file);
  bool same(const FileVersion& one, const FileVersion& other);
  /// Both sides' changes, as Git would merge them; nothing on a conflict.
  std::optional<FileVersion> merge(const FileVersion& ancestor, const FileVersion& one,
                                   const FileVersion& other);

 private:
  Repository& repository_;
  std::map<std::string, FileVersions> trees_;
  std::map<std::string, std::string> blobs_;
};

/// The files of one tree. Links and submodules are not among its `paths`, and cannot be read.
class Snapshot : public source::SourceTree {
 public:
  Snapshot(GitObjects& objects, std::string tree);

  const std::vector<std::string>& paths() override;
  std::optional<std::string> read(const std::string& path) override;

  [[nodiscard]] const std::string& sha() const { return sha_; }
  [[nodiscard]] FileVersion at(const std::string& path) const;
  [[nodiscard]] std::set<std::string> paths_unlike(const Snapshot& other) const;
  /// Throws an `Error` where a file at `path` would replace a link or submodule, or lie below one.
  void check_writable(const std::string& path) const;
  /// Stores this tree with `changes`, and returns the new tree's id.
  [[nodiscard]] std::string store_with(const FileVersions& changes) const;

 private:
  GitObjects* objects_;
  std::string sha_;
  const FileVersions* files_;
  std::vector<std::string> paths_;
};

using quarantine::kQuarantineBranch;

/// The trailer of our commits. It tells later runs what on the branch is ours.
struct CommitStamp {
  /// The base branch's commit that we edited.
  std::string base;
  /// That commit's tree with our edits alone.
  std::string tree;
  /// People have committed to the branch, so it is reset only after the base was rewritten.
  bool shared = false;
};

std::string commit_message(std::string_view subject, const CommitStamp& stamp);

/// The quarantine branch, taken apart into our last proposal and what people did to it.
struct RollingBranch {
  Commit head;
  Snapshot files;
  /// The base branch's newest commit that the branch holds.
  Commit fork;
  Snapshot fork_files;
  /// Our last edits, as they would stand on `fork`.
  FileVersions proposal;
  /// The files in which the head differs from `proposal`, as people left them.
  FileVersions touched;
  bool shared = false;
  /// The branch holds commits that a force-push has taken off the base branch. A merge would bring
  /// them back, so nothing may be built on `head`.
  bool base_rewritten = false;

  [[nodiscard]] FileVersion proposed(const std::string& path) const;
};

/// Nothing where the branch does not exist.
std::optional<RollingBranch> read_rolling_branch(GitObjects& objects,
                                                 const std::string& base_branch,
                                                 const std::string& base_tip);

}  // namespace flaky::publish
