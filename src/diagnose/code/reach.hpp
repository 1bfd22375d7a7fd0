#pragma once

#include "diagnose/code/codebase.hpp"
#include "source/changed_lines.hpp"

namespace flaky::diagnose {

/// Whether a change edits the test, or a fixture, hook or helper that it reaches.
bool is_touched(const Test& test, const source::ChangedFiles& changes, Codebase& codebase);

}  // namespace flaky::diagnose
