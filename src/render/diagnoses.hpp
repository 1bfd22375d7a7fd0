#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "diagnose/risk.hpp"
#include "model/findings.hpp"
#include "render/ink.hpp"

namespace flaky::render {

/// Failing runs of `--verify`'s command.
struct Verification {
  int runs = 0;
  int failed_before = 0;
  /// Absent where there was no fix to try.
  std::optional<int> failed_after;
};

/// What `diagnose` knows of a test beyond its notes.
struct DiagnosisDetail {
  std::optional<diagnose::Opinion> opinion;
  std::optional<Verification> verification;
};
using DiagnosisDetails = std::map<TestIndex, DiagnosisDetail>;

std::string diagnoses_text(const Findings& findings, const DiagnosisDetails& details, Ink ink);
std::string diagnoses_json(const Findings& findings, const DiagnosisDetails& details);

/// `classify`. The text leaves out the tests that are not risky, unless `all`.
std::string ratings_text(const std::vector<diagnose::Rating>& ratings, bool all, Ink ink);
std::string ratings_json(const std::vector<diagnose::Rating>& ratings,
                         const std::vector<Warning>& warnings);

}  // namespace flaky::render
