#include "evaluation/tasks.hpp"

#include <fmt/format.h>

#include "evaluation/mining_task.hpp"
#include "evaluation/test_tasks.hpp"

namespace flaky::evaluation {

std::vector<Task> all_tasks() { return {mining_task(), flakiness_task(), cause_task()}; }

Task choose_task(std::string_view name, const Dataset& dataset) {
  for (Task& task : all_tasks()) {
    if (name == "auto" ? task.suits(dataset.records) : task.name == name) {
      return std::move(task);
    }
  }
  throw Error{fmt::format(
      "{}: no record has \"code\" or \"message\" with a label; docs/models.md gives the fields.",
      dataset.file)};
}

}  // namespace flaky::evaluation
