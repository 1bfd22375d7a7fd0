#pragma once

#include "app/command.hpp"

namespace flaky::app {

Command fetch_command();

}  // namespace flaky::app
