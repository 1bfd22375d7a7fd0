#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "app/options.hpp"
#include "reports/inputs.hpp"

namespace flaky::app {

/// Reads a command's INPUTs within its `limit_options()`. Where no run could be read it throws,
/// after showing the warnings, unless `may_be_empty`.
std::vector<reports::Reading> read_repositories(std::span<const std::string> inputs,
                                                const Options& options, reports::Telling telling,
                                                bool may_be_empty = false);
/// The same, for a command that works on one repository and refuses several.
reports::Reading read_history(std::span<const std::string> inputs, const Options& options,
                              bool may_be_empty = false);

/// After the first `most`, the rest are logged as ordinary lines.
void log_warnings(const std::vector<Warning>& warnings, std::size_t most = SIZE_MAX);

}  // namespace flaky::app
