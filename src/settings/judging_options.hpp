#pragma once

#include <optional>
#include <string>
#include <vector>

#include "judge/policy.hpp"
#include "pipeline/known_tests.hpp"
#include "pipeline/pipeline.hpp"
#include "settings/options.hpp"
#include "source/source_tree.hpp"
#include "support/limits.hpp"

/// Options for reading and judging runs, each with its reader.
namespace flaky {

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

/// `--fail-on` and `--test-outcome`.
OptionList gate_options();
/// The policy and `--tests-root`, for this checkout.
pipeline::Project read_project(const Options& options, source::SourceTree& tree);
/// A job with `read_project`'s project, the gate, and how far the settings file is trusted.
pipeline::Job read_job(const Options& options, source::SourceTree& tree);

ExitCode exit_status(const pipeline::Result& result);

Option owner_option();
/// `--since`, as a date or as a time before `end`.
std::optional<Timestamp> read_since(const Options& options, Timestamp end);

}  // namespace flaky
