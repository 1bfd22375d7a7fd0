#pragma once

#include "app/command.hpp"

namespace flaky::app {

Command diagnose_command();

}  // namespace flaky::app
