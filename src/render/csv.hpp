#pragma once

#include <string>

#include "model/findings.hpp"

namespace flaky::render {

/// One row for each verdict, as RFC 4180 has it. No cell can become a spreadsheet's formula.
std::string csv(const Findings& findings);

}  // namespace flaky::render
