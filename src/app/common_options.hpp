#pragma once

#include "app/options.hpp"
#include "judge/policy.hpp"
#include "support/limits.hpp"

/// Options that several commands and the Action share, each with its reader.
namespace flaky::app {

OptionList limit_options();
Limits read_limits(const Options& options);

OptionList policy_options();
judge::Policy read_policy(const Options& options);

/// `--format`; the first is the default.
OptionList format_option(const std::vector<std::string>& formats = {"text", "json"});

/// `--repo-root` and `--tests-root`.
OptionList repository_options();

/// `--ca-file`.
OptionList network_options();

}  // namespace flaky::app
