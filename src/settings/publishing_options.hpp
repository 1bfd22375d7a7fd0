#pragma once

#include <string>
#include <vector>

#include "publish/quarantine/job.hpp"
#include "settings/options.hpp"

/// Options for the quarantine and the digest.
namespace flaky {

using publish::QuarantineSettings;

OptionList quarantine_options();
Option old_after_option();
/// Throws a `UsageError` for a name that is not a valid user or team.
std::vector<std::string> read_reviewers(const Options& options);
/// Also reads `tests-root`.
QuarantineSettings read_quarantine_settings(const Options& options);

OptionList digest_options();

}  // namespace flaky
