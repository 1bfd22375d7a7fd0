#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "source/locate.hpp"

namespace flaky::source {

/// Hashes of the pieces of a text or of code, sorted, for telling how alike two are.
using Pieces = std::vector<std::size_t>;

/// From 0 for nothing in common to 1 for the same pieces.
double likeness(const Pieces& a, const Pieces& b);

/// The words of a name, whether it is written with spaces, underscores or capitals.
Pieces words_of_name(std::string_view name);

/// What a test does, whatever its name, layout and comments.
struct TestCode {
  /// Equal for equal code.
  std::size_t digest = 0;
  /// Each token with the one before it.
  Pieces pairs;
  /// Its names and literals, less those that every test has.
  Pieces terms;
};

TestCode code_of(const Definition& definition, const SyntaxTree& file);

}  // namespace flaky::source
