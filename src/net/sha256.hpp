#pragma once

#include <string>
#include <string_view>

namespace flaky::net {

/// The digest's 32 bytes.
std::string sha256(std::string_view bytes);

}  // namespace flaky::net
