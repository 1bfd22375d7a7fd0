#pragma once

#include "app/command.hpp"

namespace flaky::app {

Command reproduce_command();

}  // namespace flaky::app
