#include "net/url.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/url/encode.hpp>
#include <boost/url/ipv4_address.hpp>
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

bool authority_is_cut_short(const urls::url_view& url) {
  return url.has_authority() && !url.encoded_path().empty() && !url.is_path_absolute();
}

urls::url parse_reference(std::string_view text) {
  std::string written{text};
  auto parsed = urls::parse_uri_reference(written);
  // Boost 1.81 parses the host "10.0.0.1.example.com" as an IPv4 address and stops there.
  // Percent-encoding its first digit makes Boost read it as a name.
  if (parsed && parsed->host_type() == urls::host_type::ipv4 && authority_is_cut_short(*parsed)) {
    written.insert(static_cast<std::size_t>(parsed->encoded_host().data() - written.data()), "%3");
    parsed = urls::parse_uri_reference(written);
  }
  if (!parsed || authority_is_cut_short(*parsed)) throw bad_address(text);
  return urls::url{*parsed};
}

std::string first_set(const Environment& environment, std::string_view lower,
                      std::string_view upper) {
  const std::string value = environment.get(lower);
  return std::string{trim(value.empty() ? environment.get(upper) : value)};
}

bool exempts(std::string_view entry, const Url& target) {
  if (entry == "*") return true;
  if (const auto colon = entry.rfind(':'); colon != std::string_view::npos) {
    if (entry.substr(colon + 1) != target.port) return false;
    entry = entry.substr(0, colon);
  }
  if (entry.starts_with("*.")) entry.remove_prefix(1);
  if (entry.starts_with('.')) return target.host.ends_with(entry);
  return !entry.empty() && ("." + target.host).ends_with("." + std::string{entry});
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
  return host == "localhost" || host == "::1" ||
         (host.starts_with("127.") && urls::parse_ipv4_address(host).has_value());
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

std::optional<Url> proxy_for(const Url& target, const Environment& environment) {
  const std::string address = first_set(environment, "https_proxy", "HTTPS_PROXY");
  const std::string exemptions = lowercase(first_set(environment, "no_proxy", "NO_PROXY"));
  const auto is_exempt = [&](std::string_view entry) { return exempts(trim(entry), target); };
  if (address.empty() || target.loopback() ||
      std::ranges::any_of(split(exemptions, ','), is_exempt)) {
    return std::nullopt;
  }
  const Url proxy = parse_url(contains(address, "://") ? address : "http://" + address);
  if (proxy.scheme != "http") {
    throw TransportError{"https_proxy must start with http://. What it tunnels stays encrypted.",
                         TransportError::Kind::permanent};
  }
  return proxy;
}

}  // namespace flaky::net
