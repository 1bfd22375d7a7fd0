#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/environment.hpp"
#include "support/error.hpp"

namespace flaky::net {

using Headers = std::vector<std::pair<std::string, std::string>>;

struct Request {
  std::string method = "GET";
  std::string url;
  Headers headers;
  std::string body;
  /// For the whole exchange.
  std::chrono::seconds deadline{30};
  /// The longest time with no bytes moving. 0 means that only `deadline` applies.
  std::chrono::seconds max_silence{0};
  std::uint64_t max_response_bytes = std::uint64_t{64} << 20;
};

struct Response {
  int status = 0;
  Headers headers;
  std::string body;

  /// Ignores case; empty when absent.
  [[nodiscard]] std::string header(std::string_view name) const;
};

/// No complete answer arrived.
class TransportError : public Error {
 public:
  enum class Kind : std::uint8_t {
    /// The server may have acted on the request.
    interrupted,
    /// The server never saw it.
    unreachable,
    /// Trying again cannot help: a bad address or certificate, or an oversized answer.
    permanent,
  };

  explicit TransportError(const std::string& what, Kind why = Kind::interrupted, int answer = 0)
      : Error{what}, kind{why}, status{answer} {}

  Kind kind;
  /// The HTTP status of an oversized answer; otherwise 0.
  int status;
};

/// One exchange, with no retries or redirects. Safe to share between threads.
class Transport {
 public:
  virtual ~Transport() = default;
  virtual Response send(const Request& request) = 0;
};

/// Verified HTTPS over kept-alive connections, through the environment's proxy. Plain `http` is
/// for loopback only. `extra_ca_file` may be empty.
std::unique_ptr<Transport> make_transport(const Environment& environment,
                                          const std::string& extra_ca_file);

}  // namespace flaky::net
