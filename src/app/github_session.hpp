#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "app/command.hpp"
#include "github/client.hpp"
#include "net/http.hpp"

namespace flaky::app {

/// A connection to one repository.
struct GitHubSession {
  std::unique_ptr<net::Transport> transport;
  std::unique_ptr<github::Client> client;
  /// Where its pages are, such as "https://github.com".
  std::string server_url;
};

struct GitHubTarget {
  /// OWNER/REPO or the repository's address. Where empty, `GITHUB_REPOSITORY`, and failing that the
  /// remote of the clone that holds `repo_root`.
  std::string repository;
  std::filesystem::path repo_root = ".";
  /// Public issues, for one, can be read without a token.
  bool needs_token = true;
  bool dry_run = false;
};

/// `network_options()`, and how long to wait for GitHub.
OptionList github_options();

/// For commands run from a shell, whose options must include `github_options()`. The token is
/// `GH_TOKEN`, `GITHUB_TOKEN` or that of a `gh` login; the server is `GITHUB_API_URL` or
/// github.com. Sends nothing yet.
GitHubSession open_github(const Options& options, const Context& context,
                          const GitHubTarget& target);

/// As `open_github`, for a caller that knows the server, repository and token.
GitHubSession connect_github(const Options& options, const Context& context,
                             github::ClientSettings settings, std::string server_url);

}  // namespace flaky::app
