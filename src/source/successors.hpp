#pragma once

#include <vector>

#include "source/changed_lines.hpp"
#include "source/locate.hpp"

namespace flaky::source {

/// A test's definition before a change, and what the change made of it.
struct Successor {
  Definition before;
  Definition after;
  /// Only its name, place, layout or comments differ.
  bool has_same_code = false;
};

/// The tests that a change renames or moves. A test that keeps its file and titles is itself, and
/// is left out; so is any whose successor is in doubt. docs/renames.md has the rules.
std::vector<Successor> find_successors(Locator& before, Locator& after,
                                       const ChangedFiles& changes);

}  // namespace flaky::source
