#pragma once

#include <vector>

#include "execute/driver.hpp"
#include "model/experiment.hpp"

namespace flaky::experiment {

/// Adds the variables, or the wrapping script, that a condition's factor needs. The same go into
/// the command that people get, so they need only bash and the usual tools.
void apply_factor(const Condition& condition, const execute::RunnerTraits& runner,
                  execute::Request& request);

/// `base` under each setting that differs from machine to machine.
std::vector<Condition> with_other_settings(const Condition& base);

}  // namespace flaky::experiment
