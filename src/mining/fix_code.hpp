#pragma once

#include <cstdint>
#include <string>

#include "mining/issue_tracker.hpp"

namespace flaky::mining {

/// What to show beside the diff.
enum class FixContext : std::uint8_t { diff_only, methods, files };

/// What a pull request changed in its first few files, tests first. One request, and one for each
/// file unless `diff_only`.
std::string code_of_fix(IssueTracker& tracker, std::int64_t pull_request, FixContext context);

}  // namespace flaky::mining
