#pragma once

#include <string>

#include "app/command.hpp"

namespace flaky::app {

/// `released_from` is the OWNER/REPO that holds this build's actions; empty if that is not known.
Command init_command(const std::string& released_from);

}  // namespace flaky::app
