#pragma once

#include <vector>

#include "pipeline/local_change.hpp"
#include "settings/options.hpp"

/// The settings file, for commands that are run from a shell.
namespace flaky {

/// Fills in missing `options` from the trusted settings file. `except` are options whose names mean
/// something else to this command.
void read_shell_settings(Options& options, const Context& context,
                         const std::vector<opt::Key>& except);

/// What the CI service, `--base` and `--default-branch` tell of the change.
pipeline::ChangeHints read_change_hints(const Options& options, const Context& context);

}  // namespace flaky
