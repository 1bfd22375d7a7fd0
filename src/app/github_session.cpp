#include "app/github_session.hpp"

#include <fmt/format.h>

#include <utility>

#include "app/common_options.hpp"
#include "app/option_keys.hpp"
#include "net/url.hpp"

namespace flaky::app {

github::ActionsStore GitHubSession::run_store(std::string default_branch,
                                              std::optional<github::UploadService> uploads) const {
  return {*client, server_url + "/" + client->repository(), std::move(default_branch),
          std::move(uploads)};
}

OptionList github_options() {
  const github::ClientSettings usual;
  return concat({network_options(),
                 {{opt::kRequestTimeout, "SECONDS", std::to_string(usual.timeout.count()),
                   "Give up on a request to GitHub that makes no progress for this long."},
                  {opt::kMaxWait, "SECONDS", std::to_string(usual.max_wait.count()),
                   "The longest to pause in all, for rate limits and between retries."}}});
}

GitHubSession connect_github(const Options& options, const Context& context,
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

GitHubSession open_github(const Options& options, const Context& context,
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

}  // namespace flaky::app
