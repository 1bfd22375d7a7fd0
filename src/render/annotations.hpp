#pragma once

#include <string>

#include "model/findings.hpp"

namespace flaky::render {

/// Workflow commands, one a line, that put each failure of the current run on its test's line.
std::string annotations(const Findings& findings);

}  // namespace flaky::render
