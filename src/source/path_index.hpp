#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "model/test.hpp"

namespace flaky::source {

using Paths = std::vector<std::string>;

/// Folders that never hold the repository's own tests, such as .git and node_modules.
bool is_foreign_folder(std::string_view name);

/// "a/b" of "a/b/c.py"; empty at the root.
std::string_view folder_of(std::string_view path);
/// "c" of "a/b/c.py".
std::string_view stem_of(std::string_view path);
std::string path_in(std::string_view folder, std::string_view name);
bool is_below(std::string_view path, std::string_view folder);
/// Whether `tail` is `path` or a suffix of it, in whole components.
bool has_tail(std::string_view path, std::string_view tail);
/// The folders that hold `path`, nearest first and ending with the root, "".
Paths folders_above(std::string_view path);

/// A tree's paths, without those in foreign folders, indexed for lookup by suffix.
class PathIndex {
 public:
  explicit PathIndex(const Paths& paths);

  /// Sorted.
  [[nodiscard]] const Paths& all() const { return paths_; }
  [[nodiscard]] bool has(std::string_view path) const;
  /// Whether a folder of this name exists at any depth.
  [[nodiscard]] bool has_folder_named(std::string_view name) const;
  /// The paths that end in `tail`.
  [[nodiscard]] Paths ending_in(std::string_view tail) const;
  /// The files directly in `folder`.
  [[nodiscard]] Paths in_folder(std::string_view folder) const;
  /// The files that a report's path may refer to: those that share its longest suffix. The path may
  /// be absolute on another machine, in Windows form, or relative to any folder.
  [[nodiscard]] Paths matching(std::string_view claimed) const;

 private:
  Paths paths_;
  std::multimap<std::string, std::size_t, std::less<>> by_name_;
  std::set<std::string, std::less<>> folder_names_;
};

/// Guesses a test's file from paths alone, for when reading each file would cost a request.
class LikelyFiles {
 public:
  /// `paths` must outlive this object.
  explicit LikelyFiles(const std::vector<std::string>& paths);

  /// The files that fit the test best. Often there is just one.
  [[nodiscard]] std::vector<std::string_view> of(const Test& test) const;

 private:
  /// By the file's name up to its first dot or, for Go, by its folder's.
  std::multimap<std::string_view, std::string_view> by_name_;
};

}  // namespace flaky::source
