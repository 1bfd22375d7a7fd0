#include "net/http.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/error.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/span_body.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <map>
#include <mutex>

#include "crypto/crypto.hpp"
#include "net/url.hpp"
#include "support/clock.hpp"
#include "support/limits.hpp"
#include "support/paths.hpp"
#include "support/system.hpp"
#include "support/text.hpp"

namespace flaky::net {
namespace {
namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;
using boost::system::system_error;
using Kind = TransportError::Kind;
using Outgoing = http::request<http::span_body<const char>>;
using Incoming = http::response_parser<http::string_body>;

constexpr std::uint32_t kBufferBytes = 64 * 1024;
/// One dead address, as on a network with no IPv6 route, must leave time for the next.
constexpr std::chrono::milliseconds kTimeForOneAddress{4000};

/// When to give up waiting.
struct Patience {
  std::chrono::steady_clock::time_point deadline;
  std::chrono::seconds max_silence;
};

/// A socket whose blocking calls time out as `patience` specifies.
class TimedSocket {
 public:
  using lowest_layer_type = tcp::socket::lowest_layer_type;
  using executor_type = tcp::socket::executor_type;
  lowest_layer_type& lowest_layer() { return socket_.lowest_layer(); }
  executor_type get_executor() { return socket_.get_executor(); }

  void connect(const Url& url) {
    const auto addresses = tcp::resolver{io_}.resolve(url.host, url.port);
    error_code error = asio::error::host_not_found;
    std::size_t left = addresses.size();
    for (const auto& address : addresses) {
      const auto allowed = --left == 0 ? time_left() : std::min(time_left(), kTimeForOneAddress);
      error = connect_to(address.endpoint(), allowed);
      if (!error) break;
    }
    if (error) throw system_error{error};
    socket_.set_option(tcp::no_delay{true});
    socket_.non_blocking(true);
  }

  template <class Buffers>
  std::size_t read_some(const Buffers& buffers, error_code& error) {
    return when_ready(SocketUse::read, error, [&] { return socket_.read_some(buffers, error); });
  }
  template <class Buffers>
  std::size_t write_some(const Buffers& buffers, error_code& error) {
    return when_ready(SocketUse::write, error, [&] { return socket_.write_some(buffers, error); });
  }
  // Beast's stream concepts require these overloads, but never call them.
  template <class Buffers>
  std::size_t read_some(const Buffers& buffers);
  template <class Buffers>
  std::size_t write_some(const Buffers& buffers);

  [[nodiscard]] bool ready(SocketUse event, std::chrono::milliseconds wait) {
    return wait_for_socket(static_cast<std::intptr_t>(socket_.native_handle()), event, wait);
  }

  Patience patience;

 private:
  [[nodiscard]] std::chrono::milliseconds time_left() const {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(
        patience.deadline - std::chrono::steady_clock::now());
    return std::clamp<std::chrono::milliseconds>(left, {}, patience.max_silence);
  }

  error_code connect_to(const tcp::endpoint& address, std::chrono::milliseconds allowed) {
    error_code result;
    socket_.async_connect(address, [&](const error_code& error) { result = error; });
    io_.restart();
    io_.run_for(allowed);
    if (!io_.stopped()) {
      socket_.close();
      io_.run();
      return asio::error::timed_out;
    }
    if (result) socket_.close();
    return result;
  }

  template <class Transfer>
  std::size_t when_ready(SocketUse event, error_code& error, const Transfer& transfer) {
    while (time_left().count() > 0) {
      const std::size_t bytes = transfer();
      if (error != asio::error::would_block) return bytes;
      if (!ready(event, time_left())) break;
    }
    error = asio::error::timed_out;
    return 0;
  }

  asio::io_context io_{1};
  tcp::socket socket_{io_};
};

Outgoing message_for(const Request& request, const Url& url) {
  Outgoing message;
  message.method_string(request.method);
  message.target(url.target);
  message.set(http::field::host, url.origin().substr(url.scheme.size() + 3));
  message.set(http::field::user_agent, "flaky-detector/" FLAKY_VERSION);
  for (const auto& [name, value] : request.headers) message.set(name, value);
  message.body() = {request.body.data(), request.body.size()};
  if (request.method != "GET") message.content_length(request.body.size());
  return message;
}

/// One HTTP/1.1 connection, used by one thread at a time.
class Connection {
 public:
  Connection(const Url& peer, const Patience& patience) {
    buffer_.reserve(kBufferBytes);
    socket_.patience = patience;
    socket_.connect(peer);
  }

  void open_tunnel(const Url& url, const Url& proxy) {
    Outgoing message{http::verb::connect, url.authority(), 11};
    message.set(http::field::host, url.authority());
    if (!proxy.credentials.empty()) {
      message.set(http::field::proxy_authorization, "Basic " + base64_encode(proxy.credentials));
    }
    Incoming answer;
    answer.skip(true);
    converse(socket_, message, answer);
    const unsigned status = answer.get().result_int();
    if (status / 100 == 2) return;
    throw TransportError{
        fmt::format("The proxy {} answered {} when asked for {}. Check https_proxy and no_proxy.",
                    proxy.authority(), status, url.authority()),
        status >= 500 ? Kind::unreachable : Kind::permanent};
  }

  void start_tls(asio::ssl::context& context, const Url& url) {
    SSL* const ssl = tls_.emplace(socket_, context).native_handle();
    const bool is_address =
        X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), url.host.c_str()) == 1;
    if (!is_address && (SSL_set1_host(ssl, url.host.c_str()) != 1 ||
                        SSL_set_tlsext_host_name(ssl, url.host.c_str()) != 1)) {
      throw system_error{asio::error::invalid_argument};
    }
    error_code error;
    tls_->handshake(asio::ssl::stream_base::client, error);
    if (const long verdict = SSL_get_verify_result(ssl); verdict != X509_V_OK) {
      throw TransportError{
          fmt::format("The certificate of {} is not trusted: {}. If your own authority signed it, "
                      "name that authority's PEM file in ca-file.",
                      url.host, X509_verify_cert_error_string(verdict)),
          Kind::permanent};
    }
    if (error) throw system_error{error};
  }

  Response exchange(const Request& request, const Url& url, const Patience& patience) {
    socket_.patience = patience;
    Incoming answer;
    answer.header_limit(kBufferBytes);
    answer.body_limit(request.max_response_bytes);
    try {
      const Outgoing message = message_for(request, url);
      tls_ ? converse(*tls_, message, answer) : converse(socket_, message, answer);
    } catch (const system_error& error) {
      if (error.code() == http::error::body_limit) {
        throw TransportError{fmt::format("The answer from {} is larger than the limit of {} MB.",
                                         url.host, request.max_response_bytes / kMegabyte),
                             Kind::permanent, static_cast<int>(answer.get().result_int())};
      }
      throw TransportError{
          fmt::format("No complete answer came from {}: {}.", url.host, error.code().message())};
    }
    keep_alive_ = answer.keep_alive() && answer.get().result_int() >= 200;
    Response response{.status = static_cast<int>(answer.get().result_int()),
                      .body = std::move(answer.get().body())};
    for (const auto& field : answer.get()) {
      response.headers.emplace_back(field.name_string(), field.value());
    }
    return response;
  }

  /// Whether the server has neither closed the connection nor said that it will.
  bool reusable() {
    return keep_alive_ && buffer_.size() == 0 && !socket_.ready(SocketUse::read, {});
  }

 private:
  template <class Stream>
  void converse(Stream& stream, const Outgoing& message, Incoming& answer) {
    error_code error;
    http::write(stream, message, error);
    // Read the header separately, or Beast overlooks a Content-Length above the limit.
    if (!error) http::read_header(stream, buffer_, answer, error);
    if (!error && !answer.is_done()) http::read(stream, buffer_, answer, error);
    if (error) throw system_error{error};
  }

  TimedSocket socket_;
  std::optional<asio::ssl::stream<TimedSocket&>> tls_;
  boost::beast::flat_buffer buffer_;
  bool keep_alive_ = false;
};

/// Verifies against our CA files, and falls back on the system's certificate store.
int verify_server(X509_STORE_CTX* store, void* /*unused*/) {
  if (X509_verify_cert(store) == 1) return 1;
  X509* const server = X509_STORE_CTX_get0_cert(store);
  const char* const host = X509_VERIFY_PARAM_get0_host(X509_STORE_CTX_get0_param(store), 0);
  if (host == nullptr || X509_check_host(server, host, 0, 0, nullptr) != 1) return 0;
  std::vector<std::string> certificates;
  const auto add = [&](X509* one) {
    auto* bytes = reinterpret_cast<unsigned char*>(
        certificates.emplace_back(std::max(i2d_X509(one, nullptr), 0), '\0').data());
    i2d_X509(one, &bytes);
  };
  add(server);
  const auto* const sent = X509_STORE_CTX_get0_untrusted(store);
  for (int at = 1; at < sk_X509_num(sent); ++at) add(sk_X509_value(sent, at));
  if (!system_trusts(certificates, host)) return 0;
  X509_STORE_CTX_set_error(store, X509_V_OK);
  return 1;
}

/// Opens connections. Safe to share between threads.
class Dialer {
 public:
  /// Trusts the authorities in these PEM files, which are read when TLS is first needed.
  explicit Dialer(std::vector<std::string> ca_files) : ca_files_{std::move(ca_files)} {}

  std::unique_ptr<Connection> dial(const Url& url, const std::optional<Url>& proxy,
                                   const Patience& patience) {
    try {
      auto connection = std::make_unique<Connection>(proxy.value_or(url), patience);
      if (proxy) connection->open_tunnel(url, *proxy);
      if (url.scheme == "https") connection->start_tls(tls_context(), url);
      return connection;
    } catch (const system_error& error) {
      throw TransportError{fmt::format("Cannot reach {}{}: {}.", url.authority(),
                                       proxy ? " through the proxy " + proxy->authority() : "",
                                       error.code().message()),
                           Kind::unreachable};
    }
  }

 private:
  asio::ssl::context& tls_context() {
    const std::lock_guard lock{mutex_};
    if (context_) return *context_;
    asio::ssl::context context{asio::ssl::context::tls_client};
    SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
    context.set_verify_mode(asio::ssl::verify_peer);
    SSL_CTX_set_cert_verify_callback(context.native_handle(), verify_server, nullptr);
    for (const std::string& file : ca_files_) {
      error_code error;
      context.load_verify_file(file, error);
      if (!error) continue;
      throw TransportError{
          fmt::format("Cannot read PEM certificates from {}: {}.", file, error.message()),
          Kind::permanent};
    }
    return context_.emplace(std::move(context));
  }

  std::vector<std::string> ca_files_;
  std::mutex mutex_;
  std::optional<asio::ssl::context> context_;
};

/// Routers silently drop idle connections.
constexpr std::chrono::seconds kLongestIdleTime{45};

std::vector<std::string> trusted_files(const Environment& environment, const std::string& extra) {
  // For Debian and Alpine, Red Hat, SUSE, and others including macOS.
  constexpr std::array kBundles{"/etc/ssl/certs/ca-certificates.crt",
                                "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
                                "/etc/ssl/cert.pem"};
  std::vector<std::string> candidates{environment.get("SSL_CERT_FILE")};
  // On Windows any user could create these paths.
  if (kSystem.is_posix) candidates.insert(candidates.end(), kBundles.begin(), kBundles.end());
  // Skip missing files: a container inherits the job's SSL_CERT_FILE, but maybe not the file.
  const auto bundle = std::ranges::find_if(candidates, is_file);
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
      : environment_{environment}, dialer_{trusted_files(environment, extra_ca_file)} {}

  Response send(const Request& request) override {
    const Url url = parse_url(request.url);
    check_sendable(request, url);
    const Patience patience{
        .deadline = std::chrono::steady_clock::now() + request.deadline,
        .max_silence = request.max_silence.count() > 0 ? request.max_silence : request.deadline};
    auto connection = take_idle(url.origin());
    if (!connection) connection = dialer_.dial(url, proxy_for(url, environment_), patience);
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
  Dialer dialer_;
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
