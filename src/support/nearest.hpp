#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace flaky {

/// The one of `words`, which must not be empty, that `typed` is most likely meant to be.
std::string nearest_word(std::string_view typed, const std::vector<std::string>& words);

}  // namespace flaky
