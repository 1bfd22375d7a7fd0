#pragma once

#include <any>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "source/locate.hpp"
#include "source/syntax.hpp"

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
  /// False for a function that runners collect only when configured to, or only through an heir.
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
  /// Patterns of the titles that helper calls in this file might give to tests defined elsewhere.
  std::vector<std::string> openings;
  /// Indexes `entries` by `title_key`; those with a wildcard are under the empty key.
  std::multimap<std::string, std::size_t, std::less<>> by_key;
  std::multimap<std::vector<std::string>, std::size_t> by_titles;
  mutable std::map<std::string, std::any, std::less<>> facts;

  /// Works out a fact about the whole file once, however many of its tests ask for it.
  template <class Make>
  const auto& remember(const std::string& key, Make make) const {
    auto known = facts.find(key);
    if (known == facts.end()) known = facts.emplace(key, make()).first;
    return std::any_cast<const decltype(make())&>(known->second);
  }

  [[nodiscard]] const std::string& text() const { return tree.text(); }
  /// Adds an entry for `syntax`. `whole` includes its decorators, and `name` holds its name.
  Entry& add(Node syntax, Span whole, std::uint32_t first_line, Node name);
  /// Adds a class that lies inside those of `open`, and adds it to them. Returns false, and does
  /// neither, at `kMaxScopeDepth`.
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

}  // namespace flaky::source
