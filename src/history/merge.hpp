#pragma once

#include <vector>

#include "model/history.hpp"

namespace flaky::history {

/// Set union: the order and repetition of parts change nothing but the numbering of tests and
/// signatures, which starts from the first part's. Parts of one run are joined, and where they
/// disagree on a test a failure wins. The result's runs are oldest first.
History merge(std::vector<History> parts);

}  // namespace flaky::history
