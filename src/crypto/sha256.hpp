#pragma once

#include <string>
#include <string_view>

namespace flaky {

/// 32 bytes.
std::string sha256_bytes(std::string_view bytes);
/// 64 lowercase hexadecimal digits.
std::string sha256(std::string_view bytes);

}  // namespace flaky
