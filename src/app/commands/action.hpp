#pragma once

#include "app/command.hpp"

namespace flaky::app {

Command action_command();

}  // namespace flaky::app
