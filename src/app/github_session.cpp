#include "app/github_session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "app/common_options.hpp"
#include "net/url.hpp"
#include "support/program_output.hpp"
#include "support/text.hpp"

namespace flaky::app {
namespace {
namespace session {

struct RepositoryAddress {
  /// Empty for a bare OWNER/REPO.
  std::string host;
  /// OWNER/REPO; empty where the text names none.
  std::string name;
};

bool is_name(std::string_view part) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  };
  return !part.empty() && part != "." && part != ".." && std::ranges::all_of(part, allowed);
}

/// Reads OWNER/REPO, a page's address, and the https and ssh forms of a remote.
RepositoryAddress parse_address(std::string_view text) {
  RepositoryAddress address;
  text = trim(text);
  const auto scheme = text.find("://");
  if (scheme != std::string_view::npos) text.remove_prefix(scheme + 3);
  const auto host_end = text.find(scheme != std::string_view::npos ? '/' : ':');
  if (host_end != std::string_view::npos) {
    std::string_view host = text.substr(0, host_end);
    host.remove_prefix(host.rfind('@') + 1);
    address.host = lowercase(host.substr(0, host.find(':')));
    text.remove_prefix(host_end + 1);
  }
  auto parts = split(text, '/');
  std::erase(parts, std::string_view{});
  if (parts.size() < 2 || (parts.size() > 2 && address.host.empty())) return address;
  if (parts[1].ends_with(".git")) parts[1].remove_suffix(4);
  if (is_name(parts[0]) && is_name(parts[1]))
    address.name = fmt::format("{}/{}", parts[0], parts[1]);
  return address;
}

RepositoryAddress find_repository(const GitHubTarget& target, const Environment& environment) {
  const std::string given =
      target.repository.empty() ? environment.get("GITHUB_REPOSITORY") : target.repository;
  if (!given.empty()) {
    RepositoryAddress address = parse_address(given);
    if (!address.name.empty()) return address;
    throw UsageError{fmt::format("'{}' is no repository. Write it as OWNER/REPO.", given)};
  }
  for (const char* remote : {"origin", "upstream"}) {
    const auto url = program_output({"git", "-C", target.repo_root.string(), "config", "--get",
                                     fmt::format("remote.{}.url", remote)},
                                    environment);
    RepositoryAddress address = parse_address(url.value_or(""));
    if (!address.host.empty() && !address.name.empty()) return address;
  }
  throw Error{fmt::format("{} has no remote on GitHub. Set GITHUB_REPOSITORY to OWNER/REPO.",
                          std::filesystem::absolute(target.repo_root).lexically_normal().string())};
}

/// A token is never sent to a host merely because a remote names it.
std::string find_api(const RepositoryAddress& address, const Environment& environment) {
  if (std::string given = environment.get("GITHUB_API_URL"); !given.empty()) return given;
  const bool ssh_alias = !contains(address.host, ".") || address.host.starts_with("github.com-");
  if (ssh_alias || ("." + address.host).ends_with(".github.com")) return "https://api.github.com";
  throw Error{
      fmt::format("{0} is on {1}. If that is a GitHub Enterprise Server, set GITHUB_API_URL to "
                  "https://{1}/api/v3.",
                  address.name, address.host)};
}

std::string find_server(const std::string& api_url, const Environment& environment) {
  if (std::string given = environment.get("GITHUB_SERVER_URL"); !given.empty()) return given;
  net::Url url = net::parse_url(api_url);
  if (url.host.starts_with("api.")) url.host.erase(0, 4);
  return url.origin();
}

std::string find_token(const std::string& api_url, const Environment& environment) {
  for (const char* name : {"GH_TOKEN", "GITHUB_TOKEN"}) {
    if (std::string token{trim(environment.get(name))}; !token.empty()) return token;
  }
  const std::string host = net::parse_url(find_server(api_url, {})).host;
  return std::string{
      trim(program_output({"gh", "auth", "token", "--hostname", host}, environment).value_or(""))};
}

}  // namespace session
}  // namespace

OptionList github_options() {
  const github::ClientSettings usual;
  return concat({network_options(),
                 {{"request-timeout", "SECONDS", std::to_string(usual.timeout.count()),
                   "Give up on a request to GitHub that makes no progress for this long."},
                  {"max-wait", "SECONDS", std::to_string(usual.max_wait.count()),
                   "The longest to pause in all, for rate limits and between retries."}}});
}

GitHubSession connect_github(const Options& options, const Context& context,
                             github::ClientSettings settings, std::string server_url) {
  constexpr int kHour = 3600;
  if (const net::Url api = net::parse_url(settings.api_url); !api.confidential()) {
    throw UsageError{fmt::format(
        "GITHUB_API_URL is {}. It must be https; plain http is for loopback only.", api.origin())};
  }
  settings.now = context.now;
  if (options.has("max-wait")) {
    settings.timeout = std::chrono::seconds{options.integer("request-timeout", 1, kHour)};
    settings.max_wait = std::chrono::seconds{options.integer("max-wait", 0, 6 * kHour)};
  }
  auto transport = net::make_transport(context.environment, options.text("ca-file"));
  auto client = std::make_unique<github::Client>(*transport, std::move(settings));
  return {std::move(transport), std::move(client), std::move(server_url)};
}

GitHubSession open_github(const Options& options, const Context& context,
                          const GitHubTarget& target) {
  const Environment& environment = context.environment;
  const session::RepositoryAddress address = session::find_repository(target, environment);
  const std::string api_url = session::find_api(address, environment);
  const std::string token = session::find_token(api_url, environment);
  if (token.empty() && target.needs_token) {
    throw Error{"No GitHub token was found. Set GH_TOKEN or GITHUB_TOKEN, or run 'gh auth login'."};
  }
  return connect_github(
      options, context,
      {.api_url = api_url, .repository = address.name, .token = token, .dry_run = target.dry_run},
      session::find_server(api_url, environment));
}

}  // namespace flaky::app
