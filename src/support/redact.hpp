#pragma once

#include <string>
#include <string_view>

namespace flaky {

/// Removes tokens, keys, credentials in URLs and environment dumps. Linear in the text's length.
std::string redact(std::string_view text);

}  // namespace flaky
