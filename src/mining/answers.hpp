#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mining/report.hpp"

namespace flaky::mining {

/// Whether a report is about flakiness, by its number.
using Answers = std::map<std::int64_t, bool>;

/// Reads lines such as "confirmed 12 any note" and "rejected #34". Throws an `Error` that names
/// `source` and the line.
Answers read_feedback(std::string_view text, std::string_view source);

/// `feedback`, with the other reports that bear one of `labels` as confirmed. Without `labels`,
/// any label that speaks of flakiness will do.
Answers with_labelled(Answers feedback, std::span<const Report> reports,
                      const std::vector<std::string>& labels);

}  // namespace flaky::mining
