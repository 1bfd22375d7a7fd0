#pragma once

#include "app/command.hpp"

namespace flaky::app {

Command classify_command();

}  // namespace flaky::app
