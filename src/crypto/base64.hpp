#pragma once

#include <string>
#include <string_view>

namespace flaky {

std::string base64_encode(std::string_view bytes);
/// Takes either alphabet, with or without padding and line breaks. Throws an `Error` on the rest.
std::string base64_decode(std::string_view text);

}  // namespace flaky
