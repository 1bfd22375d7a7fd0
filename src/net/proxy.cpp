#include "net/proxy.hpp"

#include <algorithm>

#include "net/http.hpp"
#include "support/text.hpp"

namespace flaky::net {
namespace {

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
