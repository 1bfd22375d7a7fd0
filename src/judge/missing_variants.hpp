#pragma once

#include <string>
#include <vector>

#include "model/history.hpp"

namespace flaky::judge {

/// The variants that most of the workflow's latest runs had, and `current` lacks.
std::vector<std::string> missing_variants(const History& past, const History& current);

}  // namespace flaky::judge
