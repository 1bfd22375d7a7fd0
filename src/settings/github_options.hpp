#pragma once

#include <cstdint>
#include <string>

#include "collect/settings.hpp"
#include "github/client.hpp"
#include "github/session.hpp"
#include "settings/options.hpp"
#include "support/filesystem.hpp"

/// Options for talking to GitHub, and for the history that is kept there.
namespace flaky {

/// `keep-days`.
OptionList keep_option();
Days read_keep(const Options& options);

/// `keep-days`, `artifacts`, `history-branch` and `request-budget`, for the Action and `fetch`.
OptionList artifact_options(std::uint64_t request_budget);
/// `artifact_options`, plus `variant` and `matrix`. In action.yml both default to `${{
/// toJSON(matrix) }}`, so `matrix` still gives the shard when the user sets `variant`.
OptionList collect_options();

/// Also reads the limits and, where the command has it, `window-days`.
collect::Settings read_collect_settings(const Options& options);

collect::Leg read_leg(const Options& options);

struct GitHubTarget {
  /// These two are as for `github::find_connection`.
  std::string repository;
  fs::path repo_root = ".";
  /// Public issues, for one, can be read without a token.
  bool needs_token = true;
  bool dry_run = false;
};

/// `network_options()`, and how long to wait for GitHub.
OptionList github_options();

/// For commands run from a shell, whose options must include `github_options()`. Sends nothing yet.
github::Session open_github(const Options& options, const Context& context,
                            const GitHubTarget& target);

/// As `open_github`, for a caller that knows the server, repository and token.
github::Session connect_github(const Options& options, const Context& context,
                               github::ClientSettings settings, std::string server_url);

/// `link-issues` and its budget.
OptionList link_issues_options();

}  // namespace flaky
