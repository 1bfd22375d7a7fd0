#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "source/overlay_tree.hpp"
#include "source/path_index.hpp"
#include "source/source_file.hpp"
#include "support/json.hpp"

namespace flaky::source {

/// A repository as the finders and runners see it: indexed, parsed on demand, edited in memory.
class Project {
 public:
  Project(SourceTree& tree, std::string_view tests_root);

  const PathIndex& index();
  [[nodiscard]] const std::string& tests_root() const { return tests_root_; }
  [[nodiscard]] bool reads_are_free() const { return tree_.reads_are_free(); }
  /// Empty for a missing file. Valid until the file is next written.
  const std::string& text(const std::string& path);
  /// Null for a file that is missing, too large or in another language.
  FilePointer file(const std::string& path);
  /// A JSON or TOML file; null if it is missing or malformed.
  const json::value& manifest(const std::string& path);

  /// The files whose names pass `wanted` in the folders above `path`, nearest first.
  Paths files_above(std::string_view path, const std::function<bool(std::string_view)>& wanted);
  /// The paths that look like tests in `language`; the three script languages count as one.
  const Paths& test_files(Language language);
  /// The workflows that may be read: they show how tests are installed and run.
  Paths workflows();
  /// Those of `paths`, in order, that a search may read. Where reads are requests, it adds at most
  /// `most` to those read already, and all searches share one allowance.
  Paths affordable(const Paths& paths, std::size_t most);
  /// Whether the file is the package's own, and not one of a package inside it. See
  /// `Test::package`.
  bool is_in_package(std::string_view path, std::string_view package);
  /// Whether `path` could lie in a submodule, whose files a tree may lack.
  bool may_be_in_submodule(std::string_view path);

  /// No content deletes the file.
  void write(const std::string& path, std::optional<std::string> content);
  [[nodiscard]] std::vector<FileEdit> edits() const { return tree_.edits(); }

 private:
  OverlayTree tree_;
  /// The tree's place in its repository.
  std::string folder_;
  std::string tests_root_;
  std::optional<PathIndex> index_;
  std::map<std::string, std::string> texts_;
  std::map<std::string, FilePointer> files_;
  std::map<std::string, json::value> manifests_;
  std::map<std::string, Paths> folder_files_;
  std::map<Language, Paths> test_files_;
  std::size_t search_allowance_;
};

}  // namespace flaky::source
