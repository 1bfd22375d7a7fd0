#pragma once

#include <cstddef>
#include <string>

#include "model/findings.hpp"

namespace flaky::render {

/// Markdown: the headline and what to do, the failures that matter most, and the rest folded.
std::string current_run_markdown(const Triage& triage, std::size_t max_bytes);

}  // namespace flaky::render
