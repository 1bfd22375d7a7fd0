#pragma once

#include "app/command.hpp"

namespace flaky::app {

Command verify_command();

}  // namespace flaky::app
