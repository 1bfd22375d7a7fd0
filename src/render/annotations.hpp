#pragma once

#include <string>

#include "model/findings.hpp"

namespace flaky::render {

/// Workflow commands, one a line, that put the current run's failures, and then the costliest flaky
/// tests that are not quarantined, on their lines.
std::string annotations(const Findings& findings);

}  // namespace flaky::render
