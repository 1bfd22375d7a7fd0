#pragma once

#include "app/action/step.hpp"

namespace flaky::app {

/// Gives the step's inputs what they lack from the base branch's settings file, in one request.
void read_base_settings(Step& step);

}  // namespace flaky::app
