#pragma once

#include "app/command.hpp"

namespace flaky::app {

Command explain_command();

}  // namespace flaky::app
