#include "app/commands/fetch.hpp"

#include <utility>

#include "app/collect_options.hpp"
#include "app/common_options.hpp"
#include "app/github_session.hpp"
#include "app/history_output.hpp"
#include "app/option_keys.hpp"
#include "collect/fetch.hpp"
#include "support/progress.hpp"

namespace flaky::app {
namespace {

/// A person's token has 5,000 requests an hour.
constexpr std::uint64_t kFetchBudget = 2000;

collect::Gathered fetch_runs(const GitHubSession& session, const Options& options,
                             collect::Settings settings, history::Stored known, Timestamp now) {
  const std::string named = options[opt::kDefaultBranch];
  auto store = session.run_store(named.empty() ? session.find_default_branch() : named);
  auto branches = session.branch_store();
  collect::Repository repository{store, std::move(settings), system_clock()};
  Progress progress{"Reading artifacts"};
  progress.show(0, 0);
  return collect::fetch_history(
      repository, branches, std::move(known), now,
      [&](std::size_t done, std::size_t total) { progress.show(done, total); });
}

ExitCode run_fetch(const Options& options, const Context& context) {
  const HistoryOutput output{options, context};
  collect::Settings settings = read_collect_settings(options);
  history::Stored known = output.existing();
  const GitHubSession session =
      open_github(options, context, {.repository = options.operands.front(), .dry_run = true});
  collect::Gathered fetched =
      fetch_runs(session, options, std::move(settings), std::move(known), context.now);
  output.add(std::move(fetched.stored), fetched.warnings,
             {{"artifacts", fetched.read},
              {"requests", session.client->requests()},
              {"partial", fetched.partial}});
  return ExitCode::ok;
}

}  // namespace

Command fetch_command() {
  const OptionList branch{
      {opt::kDefaultBranch, "NAME", "", "The branch whose runs are trusted; by default GitHub's."}};
  return {.name = "fetch",
          .operands = "OWNER/REPO -o FILE",
          .summary = "write a history file from a repository's artifacts",
          .min_operands = 1,
          .max_operands = 1,
          .options = concat({output_option(), artifact_options(kFetchBudget), branch,
                             format_option(), github_options(), limit_options()}),
          .run = run_fetch};
}

}  // namespace flaky::app
