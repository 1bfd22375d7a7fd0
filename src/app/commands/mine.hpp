#pragma once

#include "app/command.hpp"

namespace flaky::app {

Command mine_command();

}  // namespace flaky::app
