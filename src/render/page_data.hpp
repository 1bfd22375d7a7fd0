#pragma once

#include <string>

#include "model/findings.hpp"

namespace flaky::render {

/// What the HTML report's script shows. data/page/data.d.ts describes it.
std::string page_data(Repositories repositories);

}  // namespace flaky::render
