#pragma once

#include <string_view>

#include "collect/settings.hpp"

namespace flaky::github {

/// From a matrix as `toJSON` writes it. Any other text is the variant itself.
collect::Leg leg_of(std::string_view matrix);

}  // namespace flaky::github
