#pragma once

#include "evaluation/task.hpp"

namespace flaky::evaluation {

/// Whether an issue or pull request is about flakiness.
Task mining_task();

}  // namespace flaky::evaluation
