#include "llm/endpoint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "support/secrets.hpp"
#include "support/text.hpp"

namespace flaky::llm {
namespace {

constexpr int kAttemptsPerPost = 3;
constexpr std::chrono::milliseconds kFirstPause{250};
constexpr std::chrono::seconds kLongestPause{60};

bool is_transient(int status) {
  return status == 408 || status == 409 || status == 429 || status >= 500;
}

/// Whether the status blames this request, so that another may still succeed.
bool faults_request(int status) { return status == 400 || status == 413 || status == 422; }

std::chrono::milliseconds pause_before_retry(const net::Response& response, int attempt) {
  if (const auto seconds = parse_integer(trim(response.header("Retry-After")))) {
    return std::chrono::seconds{std::clamp<std::int64_t>(*seconds, 0, kLongestPause.count() + 1)};
  }
  return kFirstPause * attempt * attempt;
}

std::string servers_complaint(const std::string& body) {
  const json::value parsed = json_or_null(body);
  for (const char* path : {"error/message", "error", "message", "detail"}) {
    const std::string text = json_text(parsed, path);
    if (text.empty()) continue;
    const std::string parameter = json_text(parsed, "error/param");
    return parameter.empty() ? text : fmt::format("{}: {}", parameter, text);
  }
  return body;
}

}  // namespace

Endpoint::Endpoint(net::Transport& transport, EndpointSettings settings)
    : transport_{transport}, settings_{std::move(settings)} {
  while (settings_.base_url.ends_with('/')) settings_.base_url.pop_back();
}

json::value Endpoint::post(std::string_view path, const json::value& body) {
  if (!closed_because_.empty()) throw ModelError{closed_because_};
  net::Request request{.method = "POST",
                       .url = settings_.base_url + std::string{path},
                       .headers = {{"Content-Type", "application/json"}},
                       .body = json::serialize(body),
                       .deadline = settings_.timeout};
  if (!settings_.api_key.empty()) {
    request.headers.emplace_back("Authorization", "Bearer " + settings_.api_key);
  }
  const net::Response response = send_with_retries(request);
  if (response.status / 100 != 2) {
    std::string message = fmt::format("the model's server answered {} to {}: {}", response.status,
                                      path, presentable(servers_complaint(response.body)));
    if (faults_request(response.status)) throw ModelError{message, response.status};
    close(std::move(message), response.status);
  }
  json::value answer = json_or_null(response.body);
  if (answer.is_null()) {
    close(fmt::format("the model's server did not answer {} with JSON; check the base URL", path));
  }
  return answer;
}

net::Response Endpoint::send_with_retries(const net::Request& request) {
  for (int attempt = 1;; ++attempt) {
    if (calls_ >= settings_.max_calls) {
      close(fmt::format("the cap of {} was reached (llm-max-calls)",
                        count_of(static_cast<std::uint64_t>(settings_.max_calls), "call")));
    }
    ++calls_;
    net::Response response;
    try {
      response = transport_.send(request);
      if (!is_transient(response.status) || attempt == kAttemptsPerPost) return response;
    } catch (const Error& error) {
      const auto* failure = dynamic_cast<const net::TransportError*>(&error);
      if (failure == nullptr || failure->kind == net::TransportError::Kind::permanent ||
          attempt == kAttemptsPerPost) {
        const std::string& cause = settings_.if_unreachable;
        close("the model's server could not be reached: " + presentable(error.what()) +
              (cause.empty() ? "" : " " + cause));
      }
    }
    const auto pause = pause_before_retry(response, attempt);
    if (pause > kLongestPause) return response;
    std::this_thread::sleep_for(pause);
  }
}

std::string Endpoint::presentable(std::string_view text) const {
  // Some servers echo a wrong key in their error.
  const std::string keyless =
      settings_.api_key.empty() ? std::string{text} : replace_all(text, settings_.api_key, "***");
  return flaky::truncate(clean_line(redact(trim(keyless))), 300);
}

void Endpoint::close(std::string reason, int status) {
  closed_because_ = std::move(reason);
  throw ModelError{closed_because_, status};
}

}  // namespace flaky::llm
