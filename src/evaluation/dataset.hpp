#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "evaluation/task.hpp"

namespace flaky::evaluation {

struct Dataset {
  std::string file;
  std::vector<json::value> records;
  std::vector<std::size_t> lines;
};

Dataset read_dataset(const std::string& file);

/// Drops the records that have no label for the task, and returns the others' labels.
std::vector<std::string> keep_labelled(Dataset& dataset, const Task& task);

/// JSON Lines: each record's line number, its label and its answer in each repeat.
std::string answer_lines(const Dataset& dataset, const std::vector<std::string>& truth,
                         const std::vector<std::vector<std::string>>& repeats);

}  // namespace flaky::evaluation
