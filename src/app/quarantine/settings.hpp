#pragma once

#include "app/options.hpp"
#include "publish/quarantine/job.hpp"

namespace flaky::app {

using publish::QuarantineSettings;

OptionList quarantine_options();
/// Also reads `tests-root`.
QuarantineSettings read_quarantine_settings(const Options& options);

}  // namespace flaky::app
