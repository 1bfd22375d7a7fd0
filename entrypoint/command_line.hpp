#pragma once

#include <string>
#include <vector>

#include "app/command.hpp"

namespace flaky {

/// Runs the command that `arguments` name, and reports its errors on standard error.
app::ExitCode run_command_line(std::vector<std::string> arguments, const app::Context& context);

}  // namespace flaky
