#pragma once

#include <string_view>
#include <vector>

#include "evaluation/dataset.hpp"

namespace flaky::evaluation {

std::vector<Task> all_tasks();

/// The task of that name or, for `auto`, the first that suits the data set. Throws an `Error` where
/// none does.
Task choose_task(std::string_view name, const Dataset& dataset);

}  // namespace flaky::evaluation
