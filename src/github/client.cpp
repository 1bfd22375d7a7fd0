#include "github/client.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <vector>

#include "net/url.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"
#include "support/timestamps.hpp"

namespace flaky::github {
namespace {

constexpr std::size_t kLongestRefusal = 500;

std::string refusal_text(const net::Response& response) {
  const json::value body = json_or_null(response.body);
  std::vector<std::string> parts{json_text(body, "message")};
  for (const json::value& error : json_array(body, "errors")) {
    const std::string said =
        error.is_string() ? std::string{error.get_string()} : json_text(error, "message");
    parts.push_back(said.empty() ? json_text(error, "field") + " " + json_text(error, "code")
                                 : said);
  }
  std::erase_if(parts, [](const std::string& part) { return trim(part).empty(); });
  return truncate(clean_line(join(parts, ": ")), kLongestRefusal);
}

/// The line under `permissions:` that allows a request; empty where none is known.
std::string permission_line(std::string_view method, std::string_view path,
                            const net::Response& response) {
  const std::string_view level = method == "GET" ? "read" : "write";
  const std::string_view area = path.substr(0, path.find('/'));
  if (area == "actions") return fmt::format("`actions: {}`", level);
  if (area == "pulls") return fmt::format("`pull-requests: {}`", level);
  if (area == "issues" && (contains(path, "/comments") || contains(path, "/labels"))) {
    return fmt::format("`pull-requests: {0}` (for an issue, `issues: {0}`)", level);
  }
  if (area == "issues" || area == "labels") return fmt::format("`issues: {}`", level);
  if (area == "git" || area == "contents" || area == "compare" || area == "commits") {
    return fmt::format("`contents: {}`", level);
  }
  const std::string accepted = clean_line(response.header("x-accepted-github-permissions"));
  const std::string first = accepted.substr(0, accepted.find_first_of(";,"));
  return first.empty() ? "" : "`" + replace_all(replace_all(first, "_", "-"), "=", ": ") + "`";
}

constexpr int kMostRedirects = 5;
/// A transfer that keeps making progress may take this many times the timeout.
constexpr int kTimeoutsForAReply = 4;
constexpr int kTimeoutsForADownload = 40;
constexpr std::uint64_t kLargestReply = 160 * kMegabyte;  // A blob of 100 MB in base64.
constexpr std::string_view kJsonType = "application/vnd.github+json";

using FailureKind = net::TransportError::Kind;

bool is_success(const net::Response& response) { return response.status / 100 == 2; }
bool is_transient_error(const net::Response& response) {
  return response.status >= 500 || response.status == 408;
}

/// A write's method and body survive only 307 and 308.
bool is_redirect_for(std::string_view method, const net::Response& response) {
  const int status = response.status;
  return !response.header("location").empty() &&
         (status == 307 || status == 308 || (method == "GET" && status >= 301 && status <= 303));
}

std::string next_page_link(const net::Response& response) {
  const std::string header = response.header("link");
  for (const std::string_view link : split(header, '<')) {
    const auto end = link.find('>');
    if (end != std::string_view::npos && contains(link.substr(end), "rel=\"next\"")) {
      return std::string{link.substr(0, end)};
    }
  }
  return {};
}

json::value json_of(const net::Response& response) {
  return response.body.empty() ? json::value{} : parse_json(response.body, "GitHub's reply");
}

}  // namespace

bool is_rate_limit(const net::Response& response) {
  if (response.status != 403) return response.status == 429;
  const std::string text = lowercase(refusal_text(response));
  if (contains(text, "not accessible")) return false;
  return contains(text, "rate limit") || !response.header("retry-after").empty() ||
         response.header("x-ratelimit-remaining") == "0";
}

QuotaError quota_error(const net::Response& response) {
  constexpr std::int64_t kLatestTime = std::int64_t{1} << 34;
  const auto reset = parse_integer(response.header("x-ratelimit-reset")).value_or(0);
  const bool spent =
      response.header("x-ratelimit-remaining") == "0" && reset > 0 && reset < kLatestTime;
  return {spent
              ? fmt::format("GitHub's rate limit is reached: the request quota is spent until {}.",
                            format_timestamp(Timestamp{std::chrono::seconds{reset}}))
              : "GitHub's rate limit asks for a longer pause than max-wait allows.",
          response.status, refusal_text(response)};
}

void throw_refusal(std::string_view method, std::string_view path, const net::Response& response) {
  path = path.substr(0, path.find('?'));
  std::string text = refusal_text(response);
  std::string what = fmt::format("GitHub answered {} to {} {}{}{}{}", response.status, method,
                                 path.empty() ? "the repository" : path, text.empty() ? "" : ": ",
                                 text, text.ends_with('.') ? "" : ".");
  const std::string line = permission_line(method, path, response);
  if (response.status == 403 && contains(text, "not accessible")) {
    if (!line.empty()) {
      what += fmt::format(" The token lacks a permission: add {} under `permissions:`.", line);
    }
    if (method != "GET" && path.starts_with("git/refs")) {
      what +=
          " If it has that, the commit may bring a change to a workflow file, which needs a "
          "token with the `workflows` permission.";
    }
    throw PermissionError{what, response.status, std::move(text)};
  }
  if (response.status == 401) what += " The token is missing, wrong or expired.";
  if (response.status == 404 && !line.empty()) {
    what += fmt::format(" If it exists, the token lacks {}.", line);
  }
  throw ApiError{what, response.status, std::move(text)};
}

struct Client::Call {
  std::string method = "GET";
  std::string_view path;
  /// Overrides the URL of `path`, as for a later page.
  std::string url;
  std::string body;
  std::string_view media_type = kJsonType;
  std::uint64_t max_bytes = kLargestReply;
  /// May be redirected to another origin.
  bool download = false;
  /// Set for a POST that must not be repeated blindly.
  const Recovery* recover = nullptr;
  std::function<json::value()> rewrite;
};

Client::Client(net::Transport& transport, ClientSettings settings)
    : transport_{transport},
      settings_{std::move(settings)},
      api_origin_{net::parse_url(settings_.api_url).origin()},
      pacer_{*settings_.clock, settings_.now, settings_.max_wait} {
  while (settings_.api_url.ends_with('/')) settings_.api_url.pop_back();
}

std::string Client::owner() const { return repository().substr(0, repository().find('/')); }

std::string Client::url_of(std::string_view path) const {
  if (path.starts_with('/')) return settings_.api_url + std::string{path};
  return fmt::format("{}/repos/{}{}{}", settings_.api_url, repository(), path.empty() ? "" : "/",
                     path);
}

net::Request Client::request_for(const Call& call, const std::string& url) const {
  net::Request request{
      .method = call.method,
      .url = url,
      .body = call.body,
      .deadline = settings_.timeout * (call.download ? kTimeoutsForADownload : kTimeoutsForAReply),
      .max_silence = settings_.timeout,
      .max_response_bytes = call.max_bytes};
  if (net::parse_url(url).origin() != api_origin_) return request;
  request.headers = {{"Accept", std::string{call.media_type}},
                     {"X-GitHub-Api-Version", "2022-11-28"}};
  if (!settings_.token.empty())
    request.headers.emplace_back("Authorization", "Bearer " + settings_.token);
  if (!call.body.empty()) request.headers.emplace_back("Content-Type", "application/json");
  return request;
}

net::Response Client::attempt(const Call& call, bool& left_api) {
  std::string url = call.url.empty() ? url_of(call.path) : call.url;
  for (int redirects = 0;; ++redirects) {
    net::Request request = request_for(call, url);
    if (left_api) request.headers.clear();
    if (!left_api) pacer_.admit(call.method != "GET");
    net::Response response = transport_.send(request);
    if (!left_api) pacer_.observe(response);
    if (!is_redirect_for(call.method, response) || redirects == kMostRedirects) return response;

    url = net::resolve_url(url, response.header("location"));
    const net::Url target = net::parse_url(url);
    if (target.origin() == api_origin_) continue;
    if (!call.download || (target.loopback() && !net::parse_url(api_origin_).loopback())) {
      throw net::TransportError{
          fmt::format("GitHub redirected a request to {}, where it may not go.", target.origin()),
          FailureKind::permanent};
    }
    left_api = true;
  }
}

net::Response Client::perform(Call call) {
  if (call.method != "GET" && dry_run()) {
    throw DryRunError{fmt::format("A dry run does not {} {}.", call.method, call.path)};
  }
  std::optional<json::value> recovered;
  const auto may_repeat = [&](int tried, bool may_have_acted) {
    const bool must_look = call.recover != nullptr && may_have_acted;
    if (must_look && !*call.recover) return false;
    const bool again = pacer_.back_off(tried);
    if (must_look) recovered = (*call.recover)();
    return again || recovered.has_value();
  };
  for (int tried = 1; !recovered; ++tried) {
    if (tried > 1 && call.rewrite) call.body = json::serialize(call.rewrite());
    bool left_api = false;
    net::Response response;
    try {
      response = attempt(call, left_api);
    } catch (const net::TransportError& error) {
      if (error.kind == FailureKind::permanent ||
          !may_repeat(tried, error.kind == FailureKind::interrupted)) {
        throw;
      }
      continue;
    }
    if (is_success(response)) return response;
    if (left_api) {  // The link may have expired; the next attempt gets a new one.
      if (pacer_.back_off(tried)) continue;
      throw ApiError{
          fmt::format("GitHub's storage answered {} for {}.", response.status, call.path),
          response.status, ""};
    }
    if (is_rate_limit(response)) {
      pacer_.obey(response, tried, quota_error(response));
      // Somebody else may have created the same thing during the pause.
      if (call.recover != nullptr && *call.recover) recovered = (*call.recover)();
    } else if (!is_transient_error(response) || !may_repeat(tried, true)) {
      throw_refusal(call.method, call.path, response);
    }
  }
  return {.status = 201, .body = json::serialize(*recovered)};
}

json::value Client::get(std::string_view path) { return json_of(perform({.path = path})); }

std::optional<json::value> Client::find(std::string_view path, std::initializer_list<int> absent) {
  try {
    return get(path);
  } catch (const ApiError& error) {
    if (std::ranges::count(absent, error.status) == 0) throw;
    return std::nullopt;
  }
}

std::string Client::download(std::string_view path, std::uint64_t max_bytes) {
  return perform({.path = path, .max_bytes = max_bytes, .download = true}).body;
}

void Client::for_each_page(std::string_view path, const PageVisitor& visit) {
  std::string url = url_of(path);
  if (!contains(path, "per_page=")) url += contains(path, "?") ? "&per_page=100" : "?per_page=100";
  for (std::set<std::string> seen; seen.insert(url).second;) {
    const net::Response response = perform({.path = path, .url = url});
    const json::value page = json_of(response);
    const json::array* items = page.if_array();
    if (items == nullptr) throw Error{fmt::format("GitHub's reply to {} holds no list.", path)};
    const std::string link = next_page_link(response);
    if (!visit(*items) || link.empty()) return;
    url = net::resolve_url(url, link);
    if (const std::string origin = net::parse_url(url).origin(); origin != api_origin_) {
      throw Error{fmt::format("The next page of {} is at {}, not at the API's address {}.", path,
                              origin, api_origin_)};
    }
  }
}

json::array Client::list(std::string_view path) {
  json::array all;
  for_each_page(path, [&](const json::array& items) {
    all.insert(all.end(), items.begin(), items.end());
    return true;
  });
  return all;
}

json::value Client::create(std::string_view path, const json::value& body,
                           const Recovery& recover) {
  return json_of(perform(
      {.method = "POST", .path = path, .body = json::serialize(body), .recover = &recover}));
}

json::value Client::post(std::string_view path, const json::value& body) {
  return json_of(perform({.method = "POST", .path = path, .body = json::serialize(body)}));
}

json::value Client::patch(std::string_view path, const json::value& body) {
  return json_of(perform({.method = "PATCH", .path = path, .body = json::serialize(body)}));
}

void Client::revise(std::string_view path, const json::value& body,
                    const std::function<json::value()>& rewrite) {
  perform({.method = "PATCH", .path = path, .body = json::serialize(body), .rewrite = rewrite});
}

std::string Client::user() {
  try {
    return json_text(get("/user"), "login");
  } catch (const QuotaError&) {
    throw;
  } catch (const ApiError& error) {
    if (error.status >= 500) throw;
    return {};
  }
}

void Client::pause(std::chrono::milliseconds wait) { pacer_.pause(wait); }

void Client::remove(std::string_view path) {
  try {
    perform({.method = "DELETE", .path = path});
  } catch (const ApiError& error) {
    if (error.status != 404 && error.status != 410) throw;
  }
}

net::Response Client::send_elsewhere(net::Request request, bool* repeated) {
  if (request.method != "GET" && dry_run()) throw DryRunError{"A dry run uploads nothing."};
  if (request.max_silence.count() == 0) request.max_silence = settings_.timeout;
  for (int tried = 1;; ++tried) {
    if (repeated != nullptr) *repeated = tried > 1;
    try {
      net::Response response = transport_.send(request);
      const bool passing = is_transient_error(response) || response.status == 429;
      if (!passing || !pacer_.back_off(tried)) return response;
    } catch (const net::TransportError& error) {
      if (error.kind == FailureKind::permanent || !pacer_.back_off(tried)) throw;
    }
  }
}

}  // namespace flaky::github
