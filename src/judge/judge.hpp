#pragma once

#include <vector>

#include "judge/policy.hpp"
#include "judge/records.hpp"
#include "model/history.hpp"
#include "model/verdict.hpp"

namespace flaky::judge {

/// Gives each test its status, as docs/verdicts.md describes. Expects a merged history.
Judgement judge(const History& history, const Policy& policy);
Judgement judge(const Records& records);

/// One test's verdict, healthy or not. `records` must have been made with `all_tests`.
Verdict judge_test(const Records& records, TestIndex test);

}  // namespace flaky::judge
