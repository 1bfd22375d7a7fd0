#pragma once

#include "app/command.hpp"

namespace flaky::app {

Command evaluate_command();

}  // namespace flaky::app
