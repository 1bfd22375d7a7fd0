#pragma once

#include "app/command.hpp"

namespace flaky::app {

Command scan_command();

}  // namespace flaky::app
