#pragma once

#include <string>

#include "model/findings.hpp"
#include "support/log.hpp"

namespace flaky::render {

/// Workflow commands, one a line, that put the current run's failures, and then the costliest flaky
/// tests that are not quarantined, on their lines: as many as the log's `written` leave room for.
std::string annotations(const Findings& findings, log::CommandCounts written);

}  // namespace flaky::render
