#pragma once

#include "app/command.hpp"

namespace flaky::app {

Command inspect_command();

}  // namespace flaky::app
