#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "diagnose/code/unit.hpp"
#include "source/locate.hpp"
#include "source/path_index.hpp"

namespace flaky::diagnose {

struct CodeFile {
  CodeFile(std::string file_path, const source::SyntaxTree& tree);

  /// The unit that holds a line; null where none does.
  [[nodiscard]] const CodeUnit* unit_at(std::uint32_t line) const;
  /// The unit for a test's definition. May be null.
  [[nodiscard]] const CodeUnit* unit_of(const source::Definition& definition) const;

  std::string path;
  const source::SyntaxTree& syntax;
  std::vector<CodeUnit> units;
  /// Functions and variables by name, and constructors by their class's name.
  std::unordered_map<std::string_view, std::vector<const CodeUnit*>> by_name;
  std::vector<const CodeUnit*> hooks;
  /// For each name that a statement changes, a few of the units that do so.
  using Changes = std::map<std::string, std::vector<std::pair<const CodeUnit*, const Statement*>>>;
  [[nodiscard]] const Changes& changes() const;
  /// As `changes`, for environment variables, system properties and globals that tests set.
  [[nodiscard]] const Changes& settings_changed() const;

 private:
  mutable std::optional<Changes> changes_;
  mutable std::optional<Changes> settings_changed_;
};

/// A repository's code, parsed on demand. Not thread-safe.
class Codebase {
 public:
  Codebase(source::SourceTree& tree, source::Locator& locator);

  source::Locator& locator() { return locator_; }
  const source::PathIndex& paths();
  /// Null where the file cannot be read or parsed.
  const CodeFile* file(const std::string& path);
  /// The files to search for a name that `from` uses, nearest first and starting with `from`.
  const std::vector<const CodeFile*>& seen_from(const CodeFile& from);
  /// `from`, and the files whose fixtures and hooks apply to its tests.
  std::vector<const CodeFile*> set_up_for(const CodeFile& from);

 private:
  source::SourceTree& tree_;
  source::Locator& locator_;
  std::optional<source::PathIndex> paths_;
  std::map<std::string, std::unique_ptr<CodeFile>> files_;
  std::map<const CodeFile*, std::vector<const CodeFile*>> seen_;
};

}  // namespace flaky::diagnose
