#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/environment.hpp"

namespace flaky {

/// Runs a program on the PATH, with no shell. Nothing where it is missing or fails.
std::optional<std::string> program_output(std::vector<std::string> arguments,
                                          const Environment& environment);

}  // namespace flaky
