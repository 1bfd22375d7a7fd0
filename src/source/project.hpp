#pragma once

#include <any>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "source/locate.hpp"
#include "source/path_index.hpp"
#include "source/source_tree.hpp"
#include "source/syntax.hpp"
#include "source/words.hpp"
#include "support/json.hpp"

namespace flaky::source {

/// Tests in classes or groups nested deeper than this are not looked for.
inline constexpr std::size_t kMaxScopeDepth = 256;

/// A definition, with what finding and marking it need.
struct Entry : Definition {
  Node syntax;
  /// The classes or group calls around it, outermost first.
  std::vector<Node> scopes;
  /// For tests named by a title: the full title, with `kWildcard` for what is computed.
  std::string pattern;
  /// False if runners collect the function only when configured to, or only through a subclass.
  bool listed = true;
  bool parametrised = false;
};

struct ClassOutline {
  /// The classes around it, and then its own name.
  std::vector<std::string> titles;
  /// Without their packages.
  std::vector<std::string> bases;
  Node syntax;
};

struct SourceFile {
  std::string path;
  SyntaxTree tree;
  std::vector<Entry> entries;
  std::vector<ClassOutline> classes;
  /// Title patterns of the tests that helper calls in this file might generate.
  std::vector<std::string> openings;
  /// Indexes `entries` by `title_key`; those with a wildcard are under the empty key.
  std::multimap<std::string, std::size_t, std::less<>> by_key;
  std::multimap<std::vector<std::string>, std::size_t> by_titles;
  mutable std::map<std::string, std::any, std::less<>> facts;

  /// Caches `make()` under `key`, so that a fact about the file is computed once for all its tests.
  template <class Make>
  const auto& remember(const std::string& key, Make make) const {
    auto known = facts.find(key);
    if (known == facts.end()) known = facts.emplace(key, make()).first;
    return std::any_cast<const decltype(make())&>(known->second);
  }

  [[nodiscard]] const std::string& text() const { return tree.text(); }
  /// Adds an entry for `syntax`. `whole` includes its decorators, and `name` holds its name.
  Entry& add(Node syntax, Span whole, std::uint32_t first_line, Node name);
  /// Records a class nested in the `open` classes, and pushes it onto `open`. At `kMaxScopeDepth`,
  /// does nothing and returns false.
  bool enter_class(Node syntax, std::vector<std::string> bases, std::vector<ClassOutline>& open);
  [[nodiscard]] std::vector<const Entry*> entries_titled(
      const std::vector<std::string>& titles) const;
  [[nodiscard]] const ClassOutline* class_titled(const std::vector<std::string>& titles) const;
  /// `outline` and then its ancestors, as far as this file defines them.
  [[nodiscard]] std::vector<const ClassOutline*> lineage(const ClassOutline& outline) const;
  /// The method `name` that `outline` has or inherits within this file.
  [[nodiscard]] const Entry* method_of(const ClassOutline& outline, const std::string& name) const;
};

using FilePointer = std::shared_ptr<const SourceFile>;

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
  /// As above, for files with one of these names.
  Paths files_above(std::string_view path, Words names) {
    return files_above(path, [&](std::string_view name) { return is_one_of(name, names); });
  }
  /// The paths that look like tests in `language`; the three script languages count as one.
  const Paths& test_files(Language language);
  /// The workflows that may be read: they show how tests are installed and run.
  Paths workflows();
  /// The `paths` that a search may read, in order. If each read costs a request, allows at most
  /// `most` new reads, from an allowance that all searches share.
  Paths affordable(const Paths& paths, std::size_t most);
  /// Whether the file belongs to `package` itself, and not to a nested package. See
  /// `Test::package`.
  bool is_in_package(std::string_view path, std::string_view package);
  /// Whether `path` could lie in a submodule, whose files a tree may lack.
  bool may_be_in_submodule(std::string_view path);

  /// A `content` of nullopt deletes the file.
  void write(const std::string& path, std::optional<std::string> content);
  [[nodiscard]] std::vector<FileEdit> edits() const { return tree_.edits(); }

 private:
  OverlayTree tree_;
  /// The tree's folder within its repository.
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
