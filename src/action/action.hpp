#pragma once

#include "settings/options.hpp"

namespace flaky::action {

/// The inputs of action.yml.
OptionList action_inputs();
/// The inputs of run/action.yml, which runs on the host and so can run tests.
OptionList run_action_inputs();

/// One workflow step: the pipeline, with GitHub as its change, its history and its publisher.
ExitCode run_step(const Context& context);

}  // namespace flaky::action
