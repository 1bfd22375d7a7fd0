#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "source/syntax.hpp"

namespace flaky::diagnose {

struct Rule;

/// A statement, or the head of a block, as tokens with a space only between two words. Neither
/// comments nor layout show in it.
struct Statement {
  std::string text;
  /// `text` with the strings emptied.
  std::string code;
  /// The identifiers in it; distinct.
  std::vector<std::string_view> names;
  source::Span span;
  std::uint32_t line = 0;
  std::uint32_t last_line = 0;
  /// Blocks around it, within its unit.
  std::uint32_t depth = 0;
  /// The source rules that match, once somebody has looked.
  mutable std::optional<std::vector<const Rule*>> matches;
};

enum class UnitKind : std::uint8_t { test, hook, function, constructor, variable };

/// A function, test, hook or variable that is not inside a function.
struct CodeUnit {
  UnitKind kind = UnitKind::function;
  /// Empty for what cannot be named in code, such as a test in a callback.
  std::string_view name;
  /// The class, module or receiver type; may be empty.
  std::string_view owner;
  /// A variable that outlives one test.
  bool shared = false;
  source::Node node;
  /// The class or group around it, or the whole file.
  source::Span scope;

  /// Made on first use.
  [[nodiscard]] const std::vector<Statement>& statements() const;

  mutable std::optional<std::vector<Statement>> statements_made;
};

/// In source order. They point into `tree`.
std::vector<CodeUnit> units_of(const source::SyntaxTree& tree);
std::vector<Statement> statements_of(source::Node node);

/// The name under which rules and advice know a language: TypeScript goes by `javascript`.
std::string_view rule_language(source::Language language);

}  // namespace flaky::diagnose
