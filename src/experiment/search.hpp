#pragma once

#include "experiment/inquiry.hpp"

namespace flaky::experiment {

/// Tries one condition after another, until the test fails under one and that is confirmed.
SearchResult reproduce(Lab& lab, const TestResult& test, const Clues& clues);

}  // namespace flaky::experiment
