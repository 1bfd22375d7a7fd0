#include "settings/github_options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <memory>

#include "github/event.hpp"
#include "net/url.hpp"
#include "settings/judging_options.hpp"
#include "settings/option_keys.hpp"
#include "support/text.hpp"

namespace flaky {
namespace {

/// Enough to tell a recovered test from a healthy one, and to release one from quarantine.
constexpr int kWindowsKept = 3;

}  // namespace

OptionList keep_option() {
  return {{opt::kKeepDays, "N", "90", "Drop runs that are this much older than the newest."}};
}

Days read_keep(const Options& options) { return Days{options[opt::kKeepDays]}; }

OptionList artifact_options(std::uint64_t request_budget) {
  return concat(
      {{{.name = opt::kArtifacts,
         .value = "PATTERN",
         .fallback = "*junit*\n*test-result*\n*test-report*",
         .help = "Names of the artifacts that hold reports; a leading ! leaves some out.",
         .repeatable = true},
        {opt::kHistoryBranch, "NAME", "",
         "Also keep the history on this branch, where it does not expire."},
        {opt::kRequestBudget, "N", std::to_string(request_budget),
         "The most requests to spend on earlier runs; never over half of the quota that is left."}},
       keep_option()});
}

OptionList collect_options() {
  constexpr std::uint64_t kStepBudget = 400;
  return concat(
      {{{opt::kVariant, "NAME", "",
         "A name for this job's configuration; by default its matrix values, without shard keys."},
        {opt::kMatrix, "JSON", "",
         "The job's matrix, from which the shard is read. Leave the default."},
        {opt::kJobId, "ID", "",
         "Tells two calls of one reusable workflow apart. Leave the default."},
        {opt::kJobWorkflow, "REF", "",
         "Shows whether the job is in a reusable workflow. Leave the default."}},
       artifact_options(kStepBudget)});
}

collect::Settings read_collect_settings(const Options& options) {
  collect::Settings settings{
      .history_branch = std::string{trim(options[opt::kHistoryBranch])},
      .request_budget = static_cast<std::uint64_t>(options[opt::kRequestBudget]),
      .window = read_keep(options),
      .keep = read_keep(options),
      .limits = read_limits(options)};
  settings.artifact_patterns = options[opt::kArtifacts];
  if (options.has(opt::kWindowDays)) {
    settings.window = Days{std::min(options[opt::kWindowDays], opt::kKeepDays.max)};
    settings.keep = std::max(settings.keep, settings.window * kWindowsKept);
  }
  return settings;
}

collect::Leg read_leg(const Options& options) {
  const collect::Leg matrix = github::leg_of(options[opt::kMatrix]);
  collect::Leg leg =
      trim(options[opt::kVariant]).empty() ? matrix : github::leg_of(options[opt::kVariant]);
  if (leg.shard.empty()) leg.shard = matrix.shard;
  return leg;
}

OptionList github_options() {
  const github::ClientSettings usual;
  return concat({network_options(),
                 {{opt::kRequestTimeout, "SECONDS", std::to_string(usual.timeout.count()),
                   "Give up on a request to GitHub that makes no progress for this long."},
                  {opt::kMaxWait, "SECONDS", std::to_string(usual.max_wait.count()),
                   "The longest to pause in all, for rate limits and between retries."}}});
}

github::Session connect_github(const Options& options, const Context& context,
                               github::ClientSettings settings, std::string server_url) {
  if (const net::Url api = net::parse_url(settings.api_url); !api.confidential()) {
    throw UsageError{fmt::format(
        "GITHUB_API_URL is {}. It must be https; plain http is for loopback only.", api.origin())};
  }
  settings.now = context.now;
  if (options.has(opt::kMaxWait)) {
    settings.timeout = std::chrono::seconds{options[opt::kRequestTimeout]};
    settings.max_wait = std::chrono::seconds{options[opt::kMaxWait]};
  }
  auto transport = net::make_transport(context.environment, options[opt::kCaFile]);
  auto client = std::make_unique<github::Client>(*transport, std::move(settings));
  return {std::move(transport), std::move(client), std::move(server_url)};
}

github::Session open_github(const Options& options, const Context& context,
                            const GitHubTarget& target) {
  const auto [api_url, server_url, repository, token] =
      github::find_connection(target.repository, target.repo_root, context.environment);
  if (token.empty() && target.needs_token) {
    throw Error{"No GitHub token was found. Set GH_TOKEN or GITHUB_TOKEN, or run 'gh auth login'."};
  }
  return connect_github(
      options, context,
      {.api_url = api_url, .repository = repository, .token = token, .dry_run = target.dry_run},
      server_url);
}

OptionList link_issues_options() {
  return {{opt::kLinkIssues, "", "false",
           "Link flaky tests to the issues and pull requests that report them."},
          {opt::kLinkIssuesRequests, "N", "10",
           "The most requests to spend on reading issues, at 100 issues each."}};
}

}  // namespace flaky
