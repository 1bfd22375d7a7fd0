#pragma once

#include "execute/arguments.hpp"
#include "execute/session.hpp"
#include "proof/prover.hpp"
#include "settings/options.hpp"
#include "support/filesystem.hpp"

/// Options for running tests, which the commands and the Action's `command` share.
namespace flaky {

/// `--runner`, `--retry-command`, `--reset`, `--setup` and `--pass-env`.
OptionList runner_options();
/// `runner_options`, plus `--budget` and the limits on re-runs.
OptionList proof_options();
Option reports_option();
/// `--variant` and `--output-dir`.
OptionList results_options();

/// Also reads `reports` and the limits.
execute::SessionSettings read_session_settings(const Options& options, const Context& context,
                                               execute::Words command, const fs::path& folder);
proof::Settings read_proof_settings(const Options& options);

}  // namespace flaky
