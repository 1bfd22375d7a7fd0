#pragma once

#include <compare>
#include <string_view>

namespace flaky {

/// Orders `run-2` before `run-10`. Equal only for equal text.
std::strong_ordering natural_order(std::string_view left, std::string_view right);

}  // namespace flaky
