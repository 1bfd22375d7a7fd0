#pragma once

#include <vector>

#include "source/changed_lines.hpp"

namespace flaky::source {

/// Whether the code begins a test, in any common language.
bool begins_a_test(std::string_view code);

/// The blocks that can change what a remaining test does: not those that only place or take off a
/// retry marker, nor those that only delete other tests.
std::vector<const EditedBlock*> edits_of_tests(const ChangedLines& changed);

}  // namespace flaky::source
