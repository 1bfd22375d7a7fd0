#pragma once

#include "app/evaluation/task.hpp"

namespace flaky::app {

/// Whether an issue or pull request is about flakiness.
EvaluationTask mining_task();

}  // namespace flaky::app
