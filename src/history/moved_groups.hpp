#pragma once

#include <vector>

#include "model/history.hpp"
#include "model/rename.hpp"

namespace flaky::history {

/// The renames that two runs show beyond doubt: the same job ran all else as before, but a whole
/// file or class of `vanished` tests has given way to one of `appeared` tests with the very same
/// names, which no other has.
std::vector<RenamedTest> find_moved_groups(const History& history, const Run& before,
                                           const Run& after, const TestSet& vanished,
                                           const TestSet& appeared);

}  // namespace flaky::history
