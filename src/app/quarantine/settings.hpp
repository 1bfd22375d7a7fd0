#pragma once

#include "app/options.hpp"
#include "publish/quarantine/job.hpp"

namespace flaky::app {

using publish::QuarantineSettings;

OptionList quarantine_options();
Option old_after_option();
/// Throws a `UsageError` for what is no user or team.
std::vector<std::string> read_reviewers(const Options& options);
/// Also reads `tests-root`.
QuarantineSettings read_quarantine_settings(const Options& options);

}  // namespace flaky::app
