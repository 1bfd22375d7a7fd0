#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/experiment.hpp"
#include "source/locate.hpp"
#include "source/splice.hpp"

/// Edits that may fix a dependence between tests. They are only guesses until they have been run.
namespace flaky::experiment {

/// A test in its file.
struct TestSource {
  const source::Definition& definition;
  const source::SyntaxTree& file;

  [[nodiscard]] std::string_view text() const { return file.text(); }
  [[nodiscard]] std::string_view own_text() const { return definition.span.of(text()); }
  [[nodiscard]] source::Node function() const;
  [[nodiscard]] source::Node body() const;
  /// One level of indentation.
  [[nodiscard]] std::string unit() const;
  /// Puts `code`, in which a tab is one level, above the line that holds `at` and indented like it.
  [[nodiscard]] source::Splice insert(std::size_t at, std::string_view code) const;
  /// The same, but as the first statements of the test.
  [[nodiscard]] source::Splice insert_first(std::string_view code) const;
};

/// The lines that save all of some state, and those that restore it, each ending in a line feed.
struct SavingCode {
  SavingCode(const std::vector<LeftState>& state, std::string_view file);

  std::vector<std::string> variables;
  std::string save;
  std::string restore;
};

/// With a tab before each line.
std::string indented(std::string_view code);
/// The last word of its name, such as `cache` for `shop.CACHE`.
std::string word_for(const LeftState& state);

/// The state that the test's own code seems to change and leave, for runners that cannot report it.
std::vector<LeftState> state_changed_by(const TestSource& test, source::SourceTree& tree);

/// New texts for the test's file that make it restore `state`, the narrowest first.
std::vector<std::string> restoring_patches(const TestSource& test, std::vector<LeftState> state);
/// The file of a Python test, in which it starts by giving the state its first value; if that can
/// be said.
std::optional<std::string> with_reset(const TestSource& test, std::vector<LeftState> state);
/// Versions of a Python test's file in which one of its shared fixtures is made anew for each test.
std::vector<std::string> unsharing_patches(const TestSource& test);
std::vector<std::string> python_patches(const TestSource& test, std::vector<LeftState> state);

/// The statements of a test that another test might copy. Those that assert nothing come first.
std::vector<source::Node> statements_to_borrow(const TestSource& lender);
/// The borrower's file, with those statements at the start of the test.
std::string with_borrowed(const TestSource& borrower, const TestSource& lender,
                          std::vector<source::Node> statements);
/// The imports and fixtures of the lender's that `code` needs.
std::vector<source::Splice> python_needs(const TestSource& borrower, const TestSource& lender,
                                         std::string_view code);

}  // namespace flaky::experiment
