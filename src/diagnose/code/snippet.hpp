#pragma once

#include <memory>
#include <optional>
#include <string>

#include "diagnose/code/context.hpp"

namespace flaky::diagnose {

/// A test's code without its repository, as in a data set or a trace.
class Snippet {
 public:
  /// `code` starts with the test, and helpers may follow. Without `language`, the grammar that
  /// reads it with the fewest errors is used. Null where it cannot be parsed.
  static std::unique_ptr<Snippet> parse(std::string code, std::optional<source::Language> language);
  explicit Snippet(source::SyntaxTree syntax);

  /// Valid while the snippet lives.
  [[nodiscard]] CodeContext context() const;
  [[nodiscard]] source::Language language() const { return syntax_.language(); }

 private:
  source::SyntaxTree syntax_;
  CodeFile file_;
  /// Stands for the test where the code is bare statements.
  CodeUnit whole_;
};

}  // namespace flaky::diagnose
