#pragma once

#include <string>
#include <vector>

#include "model/findings.hpp"

namespace flaky::judge {

/// Leaves only the tests of these owners, if any are given, and those that have failed since
/// `Judgement::since`, if that is set. The current run stays whole.
void narrow(Findings& findings, const std::vector<std::string>& owners);

}  // namespace flaky::judge
