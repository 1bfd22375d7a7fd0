#pragma once

#include <string>
#include <string_view>

namespace flaky {

/// Removes tokens, keys, credentials in URLs and environment dumps. Linear in the text's length.
std::string redact(std::string_view text);

/// From now on `redact` removes this value too, whatever its shape. Call it before any thread
/// starts.
void always_redact(std::string secret);

}  // namespace flaky
