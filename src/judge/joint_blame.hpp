#pragma once

#include <vector>

#include "judge/subject.hpp"
#include "model/blame.hpp"

namespace flaky::judge {

/// Corrects the blame of a run's failures, each of which was judged alone, by what else failed.
/// `tests` has each one's number in the subject's tables.
void weigh_together(const Records& records, const Subject& subject,
                    const std::vector<TestIndex>& tests, std::vector<BlamedFailure>& failures);

}  // namespace flaky::judge
