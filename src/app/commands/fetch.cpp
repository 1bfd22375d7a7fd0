#include "app/commands/fetch.hpp"

#include <fmt/format.h>

#include <utility>

#include "app/collect/branch.hpp"
#include "app/collect/gather.hpp"
#include "app/collect/variants.hpp"
#include "app/common_options.hpp"
#include "app/github_session.hpp"
#include "app/history_output.hpp"
#include "support/progress.hpp"
#include "support/text.hpp"

namespace flaky::app {
namespace {

/// A person's token has 5,000 requests an hour.
constexpr std::uint64_t kFetchBudget = 2000;

std::string nothing_fetched(const collect::Source& source, const collect::Haul& haul) {
  if (!haul.warnings.empty()) {
    const Warning& first = haul.warnings.front();
    return fmt::format("No run of {} could be read. {}{}{}", source.client.repository(), first.file,
                       first.file.empty() ? "" : ": ", first.message);
  }
  return fmt::format(
      "{} has no artifact with test reports whose name matches {}. Name yours with --artifacts.",
      source.client.repository(), join(source.settings.artifact_patterns, ", "));
}

ExitCode run_fetch(const Options& options, const Context& context) {
  const HistoryOutput output{options, context};
  CollectSettings settings = read_collect_settings(options);
  collect::Haul haul{.stored = output.existing()};
  haul.has_whole = !haul.stored.history.runs.empty();
  const GitHubSession session =
      open_github(options, context, {.repository = options.operands.front(), .dry_run = true});
  github::Client& client = *session.client;
  std::string default_branch = options.text("default-branch");
  if (default_branch.empty()) {
    const auto repository = client.find("");  // If it is not found, listing will say so.
    default_branch = repository ? json_text(*repository, "default_branch") : "main";
  }

  collect::Source source{client, std::move(settings),
                         session.server_url + "/" + client.repository(), default_branch};
  if (!source.settings.history_branch.empty()) collect::HistoryBranch{source}.read(haul);
  {
    Progress progress{"Reading artifacts"};
    progress.show(0, 0);
    const auto show = [&](std::size_t done, std::size_t total) { progress.show(done, total); };
    collect::gather(source, {.now = context.now, .progress = show}, haul);
  }
  if (haul.stored.history.runs.empty()) throw Error{nothing_fetched(source, haul)};
  collect::line_up(haul.stored);
  if (haul.partial) {
    haul.warnings.push_back(
        {"",
         "The history is partial: some artifacts did not fit in the request budget or could "
         "not be had from GitHub. Run the same command again to go on with them."});
  }
  output.add(
      std::move(haul.stored), haul.warnings,
      {{"artifacts", haul.read}, {"requests", client.requests()}, {"partial", haul.partial}});
  return ExitCode::ok;
}

}  // namespace

Command fetch_command() {
  const OptionList branch{
      {"default-branch", "NAME", "", "The branch whose runs are trusted; by default GitHub's."}};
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
