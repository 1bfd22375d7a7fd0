#pragma once

#include <cstddef>
#include <string>

#include "model/findings.hpp"

namespace flaky::render {

/// The job summary, and `--format markdown`. GitHub drops a summary over 1 MiB.
std::string summary(Repositories repositories, std::size_t max_bytes = 500'000);

}  // namespace flaky::render
