#pragma once

#include "model/history.hpp"
#include "source/source_tree.hpp"

namespace flaky::source {

/// Most reports give only the number of the line that failed, which any edit above it changes. This
/// adds that line's code to the errors of runs that were made from `tree`.
void add_statements(History& runs, SourceTree& tree);

}  // namespace flaky::source
