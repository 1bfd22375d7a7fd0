#pragma once

#include "evaluation/task.hpp"

namespace flaky::evaluation {

/// What `classify` answers: whether a test's code is flaky.
Task flakiness_task();
/// What `diagnose` answers: the cause, from a test's code, its failure or both.
Task cause_task();

}  // namespace flaky::evaluation
