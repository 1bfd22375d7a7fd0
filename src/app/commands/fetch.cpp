#include "app/commands/fetch.hpp"

#include <utility>

#include "app/collect_options.hpp"
#include "app/common_options.hpp"
#include "app/fetching.hpp"
#include "app/github_session.hpp"
#include "app/history_output.hpp"
#include "app/option_keys.hpp"
#include "support/error.hpp"

namespace flaky::app {
namespace {

/// A person's token has 5,000 requests an hour.
constexpr std::uint64_t kFetchBudget = 2000;

ExitCode run_fetch(const Options& options, const Context& context) {
  if (options.operands.size() > 1 || options.given(opt::kOrg))
    return fetch_several(options, context);
  if (options.operands.empty())
    throw UsageError{"Name a repository as OWNER/REPO, or an organisation with --org."};
  const HistoryOutput output{options, context};
  collect::Settings settings = read_collect_settings(options);
  history::Stored known = output.existing();
  const GitHubSession session =
      open_github(options, context, {.repository = options.operands.front(), .dry_run = true});
  const std::string named = options[opt::kDefaultBranch];
  collect::Gathered fetched =
      fetch_runs(session, named.empty() ? session.find_default_branch() : named,
                 std::move(settings), std::move(known), context.now);
  output.add(std::move(fetched.stored), fetched.warnings,
             {{"artifacts", fetched.read},
              {"requests", session.client->requests()},
              {"partial", fetched.partial}});
  return ExitCode::ok;
}

}  // namespace

Command fetch_command() {
  const OptionList which{
      {.name = opt::kOrg,
       .value = "NAME",
       .help = "Every repository of this organisation or user that is not archived.",
       .repeatable = true},
      {opt::kDefaultBranch, "NAME", "", "The branch whose runs are trusted; by default GitHub's."}};
  return {.name = "fetch",
          .operands = "OWNER/REPO... -o FILE",
          .summary = "write a history file from each repository's artifacts",
          .options = concat({output_option(), artifact_options(kFetchBudget), which,
                             format_option(), github_options(), limit_options()}),
          .run = run_fetch};
}

}  // namespace flaky::app
