#include "net/url.hpp"

#include <fmt/format.h>

#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <boost/url/url.hpp>

#include "net/http.hpp"
#include "support/text.hpp"

namespace flaky::net {
namespace {

namespace urls = boost::urls;

TransportError bad_address(std::string_view text) {
  std::string_view shown = text.substr(0, text.find('?'));
  shown.remove_prefix(shown.rfind('@') + 1);
  return TransportError{
      fmt::format("'{}' is not an http or https address.", truncate(clean_line(shown), 200)),
      TransportError::Kind::permanent};
}

urls::url parse_reference(std::string_view text) {
  const auto parsed = urls::parse_uri_reference({text.data(), text.size()});
  if (!parsed) throw bad_address(text);
  return urls::url{*parsed};
}

}  // namespace

std::string Url::authority() const {
  return contains(host, ":") ? fmt::format("[{}]:{}", host, port) : host + ":" + port;
}

std::string Url::origin() const {
  const std::string written = scheme + "://" + authority();
  const bool usual_port = port == (scheme == "https" ? "443" : "80");
  return usual_port ? written.substr(0, written.rfind(':')) : written;
}

bool Url::loopback() const {
  const auto address = urls::parse_ipv4_address(host);
  return host == "localhost" || host == "::1" || (address && address->to_bytes()[0] == 127);
}

Url parse_url(std::string_view text) {
  const urls::url parsed = parse_reference(text);
  Url url{.scheme = lowercase(std::string{parsed.scheme()}),
          .host = lowercase(parsed.host_address()),
          .port = std::string{parsed.port()},
          .credentials = parsed.userinfo(),
          .target = std::string{parsed.encoded_target()}};
  if ((url.scheme != "http" && url.scheme != "https") || url.host.empty() ||
      url.host != clean_line(url.host)) {
    throw bad_address(text);
  }
  if (url.port.empty()) url.port = url.scheme == "https" ? "443" : "80";
  if (!url.target.starts_with('/')) url.target.insert(0, "/");
  return url;
}

std::string resolve_url(std::string_view base, std::string_view reference) {
  const urls::url relative = parse_reference(reference);
  // Resolving would normalise the path, which a signature may cover.
  if (relative.has_scheme()) return std::string{reference};
  urls::url resolved;
  if (!urls::resolve(parse_reference(base), relative, resolved)) throw bad_address(reference);
  return std::string{resolved.buffer()};
}

std::string url_encode(std::string_view text) {
  return urls::encode({text.data(), text.size()}, urls::unreserved_chars);
}

std::string url_encode_path(std::string_view path) {
  return replace_all(url_encode(path), "%2F", "/");
}

}  // namespace flaky::net
