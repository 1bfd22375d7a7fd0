#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "model/mined_report.hpp"

namespace flaky::render {

/// The first `limit` flaky reports, and then a few near misses for the reader to confirm or reject.
std::string mined_text(std::span<const MinedReport> ranked, std::size_t limit);

/// The first `limit` reports, flaky or not. `complete` is whether the whole tracker was read.
std::string mined_json(std::span<const MinedReport> ranked, std::size_t limit, bool complete);

}  // namespace flaky::render
