#pragma once

#include <string_view>

#include "support/json.hpp"

namespace flaky::source {

/// A TOML document as a JSON object, or null if it is malformed.
json::value parse_toml(std::string_view text);

}  // namespace flaky::source
