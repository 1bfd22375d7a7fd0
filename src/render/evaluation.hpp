#pragma once

#include <string>

#include "model/evaluation.hpp"

namespace flaky::render {

std::string evaluation_text(const EvaluationReport& report);
std::string evaluation_json(const EvaluationReport& report);

}  // namespace flaky::render
