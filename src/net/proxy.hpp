#pragma once

#include <optional>

#include "net/url.hpp"
#include "support/environment.hpp"

namespace flaky::net {

/// The proxy through which to reach `target`, by the Actions runner's reading of `https_proxy` and
/// `no_proxy`.
std::optional<Url> proxy_for(const Url& target, const Environment& environment);

}  // namespace flaky::net
