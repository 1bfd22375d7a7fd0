#pragma once

#include <string>
#include <vector>

#include "app/assess.hpp"
#include "app/experiments/checkout_lab.hpp"
#include "execute/known_background.hpp"

/// Which quarantined tests are tried, and when.
namespace flaky::app {

/// `entry` may be null.
FixCheck plan_fix_check(const std::string& id, const Findings& findings,
                        const quarantine::Entry* entry);

/// For the quarantined tests of a round that the change touches, or whose polluters it touches.
std::vector<FixCheck> plan_checks_of_change(const execute::Round& round, const History& past,
                                            const Assessment& assessment,
                                            const execute::Change& change);
/// Leaves alone those that cannot be finished in time.
void run_those_that_fit(experiment::Lab& lab, std::vector<FixCheck>& checks);

/// The weekly job's: reproduces the costliest flakes, and tries the quarantined tests. The results
/// are noted in `run`.
void experiment_weekly(CheckoutLab& checkout, const History& past, const Assessment& assessment,
                       Run& run);

}  // namespace flaky::app
