#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "app/evaluation/task.hpp"

namespace flaky::app::evaluation {

struct Dataset {
  std::string file;
  std::vector<json::value> records;
  std::vector<std::size_t> lines;
};

Dataset read_dataset(const std::string& file);

/// Drops the records that have no label for the task, and returns the others' labels.
std::vector<std::string> keep_labelled(Dataset& dataset, const EvaluationTask& task);

}  // namespace flaky::app::evaluation
