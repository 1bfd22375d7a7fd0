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
  std::chrono::seconds deadline{30};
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
  using Error::Error;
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
