#pragma once

#include "app/evaluation/task.hpp"

namespace flaky::app {

/// What `classify` answers: whether a test's code is flaky.
EvaluationTask flakiness_task();
/// What `diagnose` answers: the cause, from a test's code, its failure or both.
EvaluationTask cause_task();

}  // namespace flaky::app
