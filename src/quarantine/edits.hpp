#pragma once

#include "quarantine/plan.hpp"

namespace flaky::quarantine {

/// Places and removes the markers that the plan's items call for, and fills in its list and edits.
/// An item whose marker cannot come off stays as it was.
void make_edits(Plan& plan, const Evidence& evidence, source::SourceTree& tree,
                const PlanInputs& inputs);

}  // namespace flaky::quarantine
