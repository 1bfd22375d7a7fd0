#pragma once

#include <string>

#include "github/client.hpp"

namespace flaky::github {

/// Empty for a workflow's or an App's token, which belongs to no user.
std::string token_user(Client& client);

}  // namespace flaky::github
