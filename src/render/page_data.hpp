#pragma once

#include "model/findings.hpp"
#include "support/json.hpp"

namespace flaky::render {

/// What the HTML report's script shows. data/page/data.d.ts describes it.
json::value page_data(Repositories repositories);

}  // namespace flaky::render
