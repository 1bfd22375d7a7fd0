#pragma once

#include "app/command.hpp"

namespace flaky::app {

Command merge_command();

}  // namespace flaky::app
