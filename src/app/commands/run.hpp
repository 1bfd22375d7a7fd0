#pragma once

#include "app/command.hpp"

namespace flaky::app {

Command run_command();

}  // namespace flaky::app
