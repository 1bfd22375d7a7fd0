#include "net/http.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <mutex>

#include "net/connection.hpp"
#include "net/proxy.hpp"
#include "net/url.hpp"
#include "support/text.hpp"

namespace flaky::net {
namespace {

/// Routers drop idle connections without a word.
constexpr std::chrono::seconds kLongestIdleTime{45};

std::vector<std::string> trusted_files(const Environment& environment, const std::string& extra) {
  // Debian and Alpine, Red Hat, SUSE, and the rest.
  constexpr std::array kBundles{"/etc/ssl/certs/ca-certificates.crt",
                                "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
                                "/etc/ssl/cert.pem"};
  std::vector<std::string> candidates{environment.get("SSL_CERT_FILE")};
  candidates.insert(candidates.end(), kBundles.begin(), kBundles.end());
  // A job's SSL_CERT_FILE reaches the container even where the file does not.
  const auto bundle = std::ranges::find_if(candidates, [](const std::string& path) {
    std::error_code unreadable;
    return std::filesystem::is_regular_file(path, unreadable);
  });
  std::vector<std::string> files;
  if (bundle != candidates.end()) files.push_back(*bundle);
  if (!extra.empty()) files.push_back(extra);
  return files;
}

void check_sendable(const Request& request, const Url& url) {
  if (!url.confidential()) {
    throw TransportError{
        fmt::format("{} is not encrypted. Plain http is for this machine only; use https.",
                    url.origin()),
        TransportError::Kind::permanent};
  }
  const auto is_control = [](unsigned char c) { return c < ' ' || c == 0x7f; };
  for (const auto& [name, value] : request.headers) {
    if (std::ranges::none_of(name + value, is_control)) continue;
    throw TransportError{
        fmt::format("The {} header holds a line break or another control character.",
                    clean_line(name)),
        TransportError::Kind::permanent};
  }
}

class PooledTransport final : public Transport {
 public:
  PooledTransport(const Environment& environment, const std::string& extra_ca_file)
      : environment_{environment},
        dialer_{make_dialer(trusted_files(environment, extra_ca_file))} {}

  Response send(const Request& request) override {
    const Url url = parse_url(request.url);
    check_sendable(request, url);
    const Patience patience{
        .deadline = std::chrono::steady_clock::now() + request.deadline,
        .max_silence = request.max_silence.count() > 0 ? request.max_silence : request.deadline};
    auto connection = take_idle(url.origin());
    if (!connection) connection = dialer_->dial(url, proxy_for(url, environment_), patience);
    Response response = connection->exchange(request, url, patience);
    if (connection->reusable()) {
      const std::lock_guard lock{mutex_};
      idle_[url.origin()].push_back({std::move(connection), std::chrono::steady_clock::now()});
    }
    return response;
  }

 private:
  struct Idle {
    std::unique_ptr<Connection> connection;
    std::chrono::steady_clock::time_point since;
  };

  std::unique_ptr<Connection> take_idle(const std::string& origin) {
    const std::lock_guard lock{mutex_};
    for (auto& pool = idle_[origin]; !pool.empty();) {
      Idle idle = std::move(pool.back());
      pool.pop_back();
      const bool fresh = std::chrono::steady_clock::now() - idle.since < kLongestIdleTime;
      if (fresh && idle.connection->reusable()) return std::move(idle.connection);
    }
    return nullptr;
  }

  Environment environment_;
  std::unique_ptr<Dialer> dialer_;
  std::mutex mutex_;
  std::map<std::string, std::vector<Idle>> idle_;
};

}  // namespace

std::string Response::header(std::string_view name) const {
  const std::string wanted = lowercase(name);
  const auto found = std::ranges::find_if(
      headers, [&](const auto& field) { return lowercase(field.first) == wanted; });
  return found == headers.end() ? std::string{} : found->second;
}

std::unique_ptr<Transport> make_transport(const Environment& environment,
                                          const std::string& extra_ca_file) {
  return std::make_unique<PooledTransport>(environment, extra_ca_file);
}

}  // namespace flaky::net
