#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "net/http.hpp"
#include "support/json.hpp"

namespace flaky::llm {

struct EndpointSettings {
  /// Up to and including the version, as in `https://api.openai.com/v1`.
  std::string base_url;
  /// May be empty, as for a local server.
  std::string api_key;
  /// The limit on requests, retries included.
  int max_calls = 100;
  std::chrono::seconds timeout{120};
  /// A hint to add to the error if the server cannot be reached.
  std::string if_unreachable;
};

/// The server gave no usable answer. The message is one clean line, without the key.
class ModelError : public Error {
 public:
  explicit ModelError(const std::string& message, int status = 0)
      : Error{message}, status_{status} {}
  /// 0 where there was no HTTP status.
  [[nodiscard]] int status() const { return status_; }

 private:
  int status_;
};

/// An OpenAI-compatible server.
class Endpoint {
 public:
  Endpoint(net::Transport& transport, EndpointSettings settings);

  /// Posts to a path such as "/embeddings", retrying transient errors. Throws a `ModelError`.
  json::value post(std::string_view path, const json::value& body);

  [[nodiscard]] int calls() const { return calls_; }
  /// Why every further `post` fails at once: the call limit, a rejected key or a server that stays
  /// down. Empty until then.
  [[nodiscard]] const std::string& closed_because() const { return closed_because_; }

 private:
  net::Response send_with_retries(const net::Request& request);
  [[nodiscard]] std::string presentable(std::string_view text) const;
  [[noreturn]] void close(std::string reason, int status = 0);

  net::Transport& transport_;
  EndpointSettings settings_;
  int calls_ = 0;
  std::string closed_because_;
};

}  // namespace flaky::llm
