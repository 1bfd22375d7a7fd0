#pragma once

#include <string>

#include "diagnose/metrics.hpp"

namespace flaky::render {

struct EvaluationReport {
  std::string task;
  /// `offline`, or a model's name.
  std::string classifier;
  diagnose::Evaluation result;
};

std::string evaluation_text(const EvaluationReport& report);
std::string evaluation_json(const EvaluationReport& report);

}  // namespace flaky::render
