#pragma once

#include <set>
#include <string_view>

#include "judge/subject.hpp"

namespace flaky::judge {

/// Whether so many unrelated flaky functions have never failed in one run of the subject's variant,
/// and their rates would give that less than once in 10,000 runs.
bool are_too_many_together(const std::set<std::string_view>& functions, const Records& records,
                           const Subject& subject);

}  // namespace flaky::judge
