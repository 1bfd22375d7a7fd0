#pragma once

#include <cstdint>
#include <string>

#include "github/client.hpp"

namespace flaky::app::mining {

/// What to show beside the diff.
enum class CodeContext : std::uint8_t { diff_only, methods, files };

/// What a pull request changed in its first few files, tests first. One request, and one for each
/// file unless `diff_only`.
std::string code_of_fix(github::Client& client, std::int64_t pull_request, CodeContext context);

}  // namespace flaky::app::mining
