#pragma once

#include "judge/policy.hpp"
#include "model/history.hpp"
#include "model/verdict.hpp"

namespace flaky::judge {

/// Gives each test its status, as docs/verdicts.md describes. Expects a merged history.
Judgement judge(const History& history, const Policy& policy);

}  // namespace flaky::judge
