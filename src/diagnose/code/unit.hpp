#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "source/syntax.hpp"

namespace flaky::diagnose {

struct Rule;

/// A statement or the head of a block, without comments or layout: its tokens, with a space only
/// between two words.
struct Statement {
  std::string text;
  /// `text` with the strings emptied.
  std::string code;
  /// The identifiers in it; distinct.
  std::vector<std::string_view> names;
  source::Span span;
  std::uint32_t line = 0;
  std::uint32_t last_line = 0;
  /// The number of blocks around the statement, within its unit.
  std::uint32_t depth = 0;
  /// A cache of the source rules that match.
  mutable std::optional<std::vector<const Rule*>> matches;
};

enum class UnitKind : std::uint8_t { test, hook, function, constructor, variable };

/// A function, test, hook or variable that is not inside a function.
struct CodeUnit {
  UnitKind kind = UnitKind::function;
  /// Empty if the unit has no name, such as a test in a callback.
  std::string_view name;
  /// The class, module or receiver type; may be empty.
  std::string_view owner;
  /// True for a variable that outlives one test.
  bool shared = false;
  source::Node node;
  /// The class or group around it, or the whole file.
  source::Span scope;

  /// Computed on first use.
  [[nodiscard]] const std::vector<Statement>& statements() const;

  mutable std::optional<std::vector<Statement>> statements_made;
};

/// The file's units, in source order. They point into `tree`.
std::vector<CodeUnit> units_of(const source::SyntaxTree& tree);
std::vector<Statement> statements_of(source::Node node);

/// A language's name in rules and advice, where TypeScript counts as `javascript`.
std::string_view rule_language(source::Language language);

}  // namespace flaky::diagnose
