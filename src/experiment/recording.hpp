#pragma once

#include <vector>

#include "experiment/lab.hpp"

namespace flaky::experiment {

/// One test's failure in a round, as a history of one run.
History failure_in(const Round& round, const TestResult& test, const Observation& seen);

/// The run that sums up some experiments. The tests of `flakes`, which come from `failure_in`, are
/// in it as tests that both failed and passed.
History record(std::vector<History> flakes, RunInfo info);

}  // namespace flaky::experiment
