#pragma once

#include <string>
#include <vector>

#include "model/findings.hpp"
#include "render/ink.hpp"

namespace flaky::render {

std::string diagnoses_text(const Findings& findings, const DiagnosisDetails& details, Ink ink);
std::string diagnoses_json(const Findings& findings, const DiagnosisDetails& details);

/// `classify`. The text leaves out the tests that are not risky, unless `all`.
std::string ratings_text(const std::vector<RiskRating>& ratings, bool all, Ink ink);
std::string ratings_json(const std::vector<RiskRating>& ratings,
                         const std::vector<Warning>& warnings);

}  // namespace flaky::render
