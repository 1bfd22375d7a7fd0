#pragma once

#include "app/action/step.hpp"

namespace flaky::app {

/// Reads this run's reports and the history, stores them, and judges. Trouble with GitHub becomes a
/// warning, and an objection of the gate wherever it might have hidden something.
Verdicts judge_step(Step& step);

}  // namespace flaky::app
