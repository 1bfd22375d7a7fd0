#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "net/http.hpp"
#include "net/url.hpp"

namespace flaky::net {

/// When to give up waiting.
struct Patience {
  std::chrono::steady_clock::time_point deadline;
  std::chrono::seconds max_silence;
};

/// One HTTP/1.1 connection, used by one thread at a time.
class Connection {
 public:
  virtual ~Connection() = default;
  virtual Response exchange(const Request& request, const Url& url, const Patience& patience) = 0;
  /// The server has neither closed it nor said that it will.
  [[nodiscard]] virtual bool reusable() = 0;
};

/// Opens connections. Safe to share between threads.
class Dialer {
 public:
  virtual ~Dialer() = default;
  virtual std::unique_ptr<Connection> dial(const Url& url, const std::optional<Url>& proxy,
                                           const Patience& patience) = 0;
};

/// Trusts the authorities in these PEM files, which are read when TLS is first needed.
std::unique_ptr<Dialer> make_dialer(std::vector<std::string> ca_files);

}  // namespace flaky::net
