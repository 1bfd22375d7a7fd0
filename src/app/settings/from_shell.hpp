#pragma once

#include <initializer_list>

#include "app/assess.hpp"
#include "app/command.hpp"
#include "execute/local_change.hpp"

/// The settings file, for commands that are run from a shell.
namespace flaky::app {

/// Adds `--settings`, and has the file read before the command runs. `except` are options whose
/// names mean something else to this command.
Command with_settings(Command command, std::initializer_list<opt::Key> except = {});

/// What the CI service, `--base` and `--default-branch` tell of the change.
execute::ChangeHints read_change_hints(const Options& options, const Context& context,
                                       const source::Git& git);

/// Tells the gate what became of the settings. For an assessment whose changes have been read.
void note_settings(const Options& options, Assessment& assessment);

}  // namespace flaky::app
