#pragma once

#include "experiment/inquiry.hpp"
#include "judge/records.hpp"

namespace flaky::experiment {

/// A test's recorded errors and failing orders. The clues refer to `records`.
Clues recorded_clues(const judge::Records& records, TestIndex test);

}  // namespace flaky::experiment
