#pragma once

#include <cstddef>

#include "judge/subject.hpp"

namespace flaky::judge {

/// Whether this many flaky test functions have never failed in one run of the subject's variant,
/// and their rates would give that less than once in 10,000 runs.
bool are_too_many_together(std::size_t functions, const Records& records, const Subject& subject);

}  // namespace flaky::judge
