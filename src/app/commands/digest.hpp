#pragma once

#include "app/command.hpp"

namespace flaky::app {

Command digest_command();

}  // namespace flaky::app
