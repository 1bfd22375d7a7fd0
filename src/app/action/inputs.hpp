#pragma once

#include "app/options.hpp"
#include "support/environment.hpp"

namespace flaky::app {

/// The inputs of action.yml.
OptionList action_inputs();
/// Those of run/action.yml, which runs on the host and so can run tests.
OptionList run_action_inputs();

/// From the runner's `INPUT_*` variables. An empty one counts as not given.
Options read_action_inputs(const Environment& environment);

}  // namespace flaky::app
