#pragma once

#include <string>
#include <string_view>

#include "model/findings.hpp"

namespace flaky::render {

/// The number of flaky tests as an SVG image or, for a `file_name` that ends in ".json", in the
/// form of a Shields.io endpoint.
std::string badge(Repositories repositories, std::string_view file_name);

}  // namespace flaky::render
