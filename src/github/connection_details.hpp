#pragma once

#include <filesystem>
#include <string>

#include "github/client.hpp"
#include "support/environment.hpp"

namespace flaky::github {

struct ConnectionDetails {
  std::string api_url;
  /// Where its pages are, such as "https://github.com".
  std::string server_url;
  /// OWNER/REPO.
  std::string repository;
  /// Empty where none was found.
  std::string token;
};

/// For commands run from a shell. `repository` is OWNER/REPO or an address; where empty,
/// `GITHUB_REPOSITORY`, and failing that the remote of the clone that holds `repo_root`. The token
/// is `GH_TOKEN`, `GITHUB_TOKEN` or that of a `gh` login; the server is `GITHUB_API_URL` or
/// github.com. Sends nothing.
ConnectionDetails find_connection(const std::string& repository,
                                  const std::filesystem::path& repo_root,
                                  const Environment& environment);

/// "main" where the repository is not found, which the next request will report.
std::string find_default_branch(Client& client);

}  // namespace flaky::github
