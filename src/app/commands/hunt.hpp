#pragma once

#include "app/command.hpp"

namespace flaky::app {

Command hunt_command();

}  // namespace flaky::app
