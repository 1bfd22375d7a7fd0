#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "source/changed_lines.hpp"
#include "support/environment.hpp"
#include "support/filesystem.hpp"

namespace flaky::source {

struct LoggedCommit {
  std::string id;
  std::vector<std::string> parents;
  std::string author;
  std::string subject;
  /// The files that it changes.
  std::vector<std::string> paths;
};

/// Queries the clone that holds a folder, by running `git`. Paths are relative to that folder.
/// Results are empty if git fails.
class Git {
 public:
  Git(fs::path folder, Environment environment);

  /// Whether there is a `.git` here or above, whether or not git can read it.
  [[nodiscard]] bool has_folder() const;
  /// Why git cannot resolve HEAD, as a sentence that says what to do.
  [[nodiscard]] std::string problem() const;

  [[nodiscard]] std::string commit_of(const std::string& revision) const;
  [[nodiscard]] std::string branch() const;
  /// The default branch of `origin`, or else `main` or `master` if one exists.
  [[nodiscard]] std::string default_branch() const;
  /// Asks `origin` over the network, for a clone in which `default_branch` finds nothing.
  [[nodiscard]] std::string fetch_default_branch() const;
  /// The parents of HEAD, even if a shallow clone lacks them.
  [[nodiscard]] std::vector<std::string> parents() const;

  /// Up to `most` commits on the first-parent line back from `newest`, oldest first. Leaves out
  /// commits reachable from `other`, which may be empty.
  [[nodiscard]] std::vector<LoggedCommit> first_parents(const std::string& newest,
                                                        const std::string& other,
                                                        std::size_t most) const;
  /// Whether `text` occurs in any file of the commit whose path matches `pattern`.
  [[nodiscard]] bool has_text(const std::string& commit, const std::string& text,
                              const std::string& pattern) const;
  [[nodiscard]] bool is_shallow() const;
  /// Fetches that many more commits, if the clone is shallow.
  void deepen(std::size_t commits) const;

  /// The merge base of HEAD and `revision`, which is a commit or a branch, local or on `origin`.
  /// With `fetch`, it fetches what a shallow or single-branch clone lacks, and moves no branch.
  [[nodiscard]] std::string merge_base(const std::string& revision, bool fetch) const;
  /// As `merge_base`, but always against `origin`'s current version of `revision`.
  [[nodiscard]] std::string fetch_merge_base(const std::string& revision) const;

  /// From `commit` to the working tree. A file that only moved has no changed lines.
  [[nodiscard]] std::optional<std::string> diff_since(const std::string& commit) const;
  /// The paths that differ from `commit`. Unlike the others, they are relative to the repository's
  /// root.
  [[nodiscard]] std::vector<std::string> paths_changed_since(const std::string& commit) const;
  [[nodiscard]] std::optional<std::string> diff_between(const std::string& before,
                                                        const std::string& after) const;
  /// Sorted.
  [[nodiscard]] std::vector<std::string> files_at(const std::string& commit) const;
  [[nodiscard]] std::vector<std::string> untracked_files() const;
  /// The ignored paths, sorted. A folder stands for all of its contents.
  [[nodiscard]] std::vector<std::string> ignored_paths() const;
  /// The blob id of each tracked file. Empty if the file on disk may differ from its blob.
  [[nodiscard]] std::unordered_map<std::string, std::string> tracked_blobs() const;
  /// The blob's content as it would be checked out at `path`, with filters applied.
  [[nodiscard]] std::optional<std::string> checked_out_blob(const std::string& blob,
                                                            const std::string& path) const;
  [[nodiscard]] bool has_or_fetches(const std::string& commit) const;
  /// Makes `folder` a clone with that commit checked out, submodules too. It shares this clone's
  /// objects, and changes nothing here.
  [[nodiscard]] bool check_out_to(const std::string& commit, const fs::path& folder) const;
  /// Call this only on a checkout made by `check_out_to`. It removes ignored files too.
  [[nodiscard]] bool remove_untracked_files(const std::vector<std::string>& but) const;
  /// Returns nullopt if the commit has no such file. Throws an `Error` if git cannot read it.
  [[nodiscard]] std::optional<std::string> file_at(const std::string& commit,
                                                   std::string_view path) const;

 private:
  [[nodiscard]] std::optional<std::string> output(std::vector<std::string> arguments) const;
  [[nodiscard]] std::string line(std::vector<std::string> arguments) const;
  [[nodiscard]] std::optional<std::string> diff(const std::vector<std::string>& commits) const;
  [[nodiscard]] std::vector<std::string> listed_paths(std::vector<std::string> arguments) const;

  fs::path folder_;
  Environment environment_;
};

}  // namespace flaky::source
