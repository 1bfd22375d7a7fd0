#pragma once

#include "app/command.hpp"
#include "app/github_session.hpp"
#include "collect/gathered.hpp"
#include "collect/settings.hpp"

namespace flaky::app {

/// `default_branch` is the one whose runs are trusted.
collect::Gathered fetch_runs(const GitHubSession& session, const std::string& default_branch,
                             collect::Settings settings, history::Stored known, Timestamp now);

/// `fetch` for the repositories that the operands and `--org` name, within one budget.
ExitCode fetch_several(const Options& options, const Context& context);

}  // namespace flaky::app
