#pragma once

#include "app/action/step.hpp"

namespace flaky::app {

/// Finds the tests that the default branch has renamed, and notes them in `current`. Returns the
/// cells to store with the run.
NamedColumns note_renames(Step& step, const History& past, History& current,
                          std::vector<Warning>& warnings);

}  // namespace flaky::app
