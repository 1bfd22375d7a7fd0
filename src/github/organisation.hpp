#pragma once

#include <string>
#include <vector>

#include "github/client.hpp"

namespace flaky::github {

struct ListedRepository {
  /// OWNER/REPO.
  std::string name;
  /// Empty where it is still to be asked for.
  std::string default_branch;
};

/// An organisation's or a user's, less those that are archived. One request for every hundred.
std::vector<ListedRepository> list_repositories(Client& client, const std::string& owner);

}  // namespace flaky::github
