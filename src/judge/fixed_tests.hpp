#pragma once

#include <vector>

#include "model/findings.hpp"

namespace flaky::judge {

/// From the history, the judgement and the quarantine's entries and releases. Owners are left out.
std::vector<FixedTest> find_fixed_tests(const Findings& findings);

}  // namespace flaky::judge
