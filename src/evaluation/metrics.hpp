#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/evaluation.hpp"

namespace flaky::evaluation {

/// Each of `repeats` has one answer for each of `truth`; neither list is empty.
Evaluation score_answers(std::span<const std::string> truth,
                         std::span<const std::vector<std::string>> repeats);

}  // namespace flaky::evaluation
