#pragma once

#include <cstdint>

#include "model/experiment.hpp"

namespace flaky::experiment {

/// The chance that so many of all the failures would fall on `treated`, if it made no difference
/// (Fisher's exact test).
double chance_of_split(FailureCount treated, FailureCount control);

/// The clean runs that a test which still fails as it did would have with a chance of at most
/// `bar`. A rate from few runs may be too high, and so takes more, up to those of the assumed rate.
std::uint32_t runs_to_prove_a_fix(FailureCount before, double bar);

}  // namespace flaky::experiment
