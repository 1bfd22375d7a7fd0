#pragma once

#include <span>
#include <string>
#include <vector>

#include "app/options.hpp"
#include "reports/inputs.hpp"

namespace flaky::app {

/// Reads a command's INPUTs within its `limit_options()`. Where no run could be read it throws,
/// after showing the warnings, unless `may_be_empty`.
reports::Reading read_history(std::span<const std::string> inputs, const Options& options,
                              bool may_be_empty = false);

void log_warnings(const std::vector<Warning>& warnings);

}  // namespace flaky::app
