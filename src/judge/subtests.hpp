#pragma once

#include <span>

#include "model/history.hpp"
#include "model/verdict.hpp"

namespace flaky::judge {

/// A function fails with its subtests, and they are one flake between them: the subtest's if just
/// one is flaky, and otherwise the function's. The others become healthy, with a reason.
void count_subtests_once(std::span<Verdict* const> flaky, const History& history);

}  // namespace flaky::judge
