#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "support/environment.hpp"

namespace flaky::net {

/// An `http` or `https` address, taken apart.
struct Url {
  std::string scheme;
  /// Lowercase; an IPv6 address has no brackets.
  std::string host;
  std::string port;
  /// `user:password`, decoded; usually empty.
  std::string credentials;
  /// The encoded path and query.
  std::string target;

  /// `host:port`.
  [[nodiscard]] std::string authority() const;
  /// Scheme, host and port. Holds no secret, so it is safe in messages.
  [[nodiscard]] std::string origin() const;
  [[nodiscard]] bool loopback() const;
  /// Whether the connection is safe from eavesdropping: `https`, or on this machine.
  [[nodiscard]] bool confidential() const { return scheme == "https" || loopback(); }
};

/// Throws a `TransportError` that leaves out the query, since that may hold a signature.
Url parse_url(std::string_view text);
/// A `Location` or `Link` value as an absolute address.
std::string resolve_url(std::string_view base, std::string_view reference);

/// For one path segment or query value.
std::string url_encode(std::string_view text);
/// As `url_encode`, keeping '/'.
std::string url_encode_path(std::string_view path);

/// The proxy for `target`, reading `https_proxy` and `no_proxy` as the Actions runner does.
std::optional<Url> proxy_for(const Url& target, const Environment& environment);

}  // namespace flaky::net
