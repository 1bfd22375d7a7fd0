#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "diagnose/code/codebase.hpp"
#include "diagnose/failure.hpp"
#include "source/changed_lines.hpp"

namespace flaky::diagnose {

/// One unit of code that is relevant to a test.
struct ContextPart {
  const CodeFile* file = nullptr;
  const CodeUnit* unit = nullptr;
  /// Each statement's relevance to the failure: about 1 in the test itself, more on the failing
  /// line and its inputs, and less after that line and with each level of calls.
  std::vector<double> closeness;
};

/// A test with its fixtures, helpers and the project code that it calls: the test first, then the
/// closest. Empty where the test's source is not known.
using CodeContext = std::vector<ContextPart>;

/// Without `codebase`, only the test's own file is searched.
CodeContext context_of(const CodeFile& file, const CodeUnit& test, std::span<const Frame> frames,
                       Codebase* codebase);

/// Finds the test by its name or, failing that, by its trace.
CodeContext context_of(const Test& test, std::span<const Frame> frames, Codebase& codebase);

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
  /// Used as the test if the code is bare statements.
  CodeUnit whole_;
};

/// Whether a change edits the test, or a fixture, hook or helper that it reaches.
bool is_touched(const Test& test, const source::ChangedFiles& changes, Codebase& codebase);

}  // namespace flaky::diagnose
