#pragma once

#include <vector>

#include "judge/subject.hpp"
#include "model/blame.hpp"

namespace flaky::judge {

/// Says of each of the run's failures whose it is. When in doubt, it is new.
std::vector<BlamedFailure> blame(const Records& records, const Subject& subject);

}  // namespace flaky::judge
