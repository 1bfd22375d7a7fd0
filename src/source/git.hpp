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

/// The clone that holds a folder, through the `git` program. Paths are relative to that folder.
/// What git cannot tell is empty.
class Git {
 public:
  Git(fs::path folder, Environment environment);

  /// Whether there is a `.git` here or above, whether or not git can read it.
  [[nodiscard]] bool has_folder() const;
  /// Why git cannot name HEAD, as a sentence that says what to do.
  [[nodiscard]] std::string problem() const;

  [[nodiscard]] std::string commit_of(const std::string& revision) const;
  [[nodiscard]] std::string branch() const;
  /// `origin`'s, or else `main` or `master` if there is one.
  [[nodiscard]] std::string default_branch() const;
  /// The same, asked of `origin` itself, for a clone that has neither.
  [[nodiscard]] std::string fetch_default_branch() const;
  /// Of HEAD, even where a shallow clone lacks them.
  [[nodiscard]] std::vector<std::string> parents() const;

  /// At most so many of the newest commits along first parents that `other` lacks, oldest first.
  /// `other` may be empty.
  [[nodiscard]] std::vector<LoggedCommit> first_parents(const std::string& newest,
                                                        const std::string& other,
                                                        std::size_t most) const;
  /// Whether any file of the commit has this text, among those whose names match a pattern.
  [[nodiscard]] bool has_text(const std::string& commit, const std::string& text,
                              const std::string& pattern) const;
  [[nodiscard]] bool is_shallow() const;
  /// Fetches so many more commits of a shallow clone.
  void deepen(std::size_t commits) const;

  /// Where HEAD left `revision`, which is a commit or a branch, here or on `origin`. With `fetch`,
  /// it gets what a shallow or single-branch clone lacks, and moves no branch.
  [[nodiscard]] std::string merge_base(const std::string& revision, bool fetch) const;
  /// The same for `origin`'s version of it as it is now, whatever this clone has.
  [[nodiscard]] std::string fetch_merge_base(const std::string& revision) const;

  /// From `commit` to the working tree. A file that only moved has no changed lines.
  [[nodiscard]] std::optional<std::string> diff_since(const std::string& commit) const;
  /// Every path of that difference, from the repository's root, whatever this folder is.
  [[nodiscard]] std::vector<std::string> paths_changed_since(const std::string& commit) const;
  [[nodiscard]] std::optional<std::string> diff_between(const std::string& before,
                                                        const std::string& after) const;
  /// Sorted.
  [[nodiscard]] std::vector<std::string> files_at(const std::string& commit) const;
  [[nodiscard]] std::vector<std::string> untracked_files() const;
  /// What its rules ignore, with a folder standing for all that is in it. Sorted.
  [[nodiscard]] std::vector<std::string> ignored_paths() const;
  /// The blob of each tracked file; empty where the file may differ from it.
  [[nodiscard]] std::unordered_map<std::string, std::string> tracked_blobs() const;
  /// As it would be checked out at `path`.
  [[nodiscard]] std::optional<std::string> checked_out_blob(const std::string& blob,
                                                            const std::string& path) const;
  [[nodiscard]] bool has_or_fetches(const std::string& commit) const;
  /// Makes `folder` a clone with that commit checked out, submodules too. It shares this clone's
  /// objects, and changes nothing here.
  [[nodiscard]] bool check_out_to(const std::string& commit, const fs::path& folder) const;
  /// Only for a checkout that `check_out_to` has made. Ignored files go too.
  [[nodiscard]] bool remove_untracked_files(const std::vector<std::string>& but) const;
  /// Nothing where the commit has no such file. Throws an `Error` where git cannot tell.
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
