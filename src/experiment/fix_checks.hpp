#pragma once

#include <span>

#include "experiment/lab.hpp"

namespace flaky::experiment {

/// What it takes to prove a test fixed: its reproduction, which may be null, or else its suite at
/// the rate that it had in CI. One that has come back before is held to a stricter bar.
FixCheck plan_fix_check(const std::string& id, const Reproduction* reproduction, FailureCount in_ci,
                        bool has_relapsed = false);

/// Whether all its runs would fit in the time that is left.
bool fits(const Lab& lab, const FixCheck& check);

/// Runs each until it fails or is proved. Those that run in their suite share their rounds.
void run_fix_checks(Lab& lab, std::span<FixCheck> checks);

}  // namespace flaky::experiment
