#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "model/classifiers.hpp"
#include "model/findings.hpp"
#include "render/ink.hpp"

/// What `diagnose`, `classify`, `mine` and `evaluate` print.
namespace flaky::render {

std::string diagnoses_text(const Findings& findings, const DiagnosisDetails& details,
                           const std::vector<ShownCause>& shown, Ink ink);
std::string diagnoses_json(const Findings& findings, const DiagnosisDetails& details,
                           const std::vector<ShownCause>& shown);

/// The output of `classify`. The text lists only risky tests, unless `all` is set.
std::string ratings_text(const std::vector<RiskRating>& ratings, bool all, Ink ink);
std::string ratings_json(const std::vector<RiskRating>& ratings,
                         const std::vector<Warning>& warnings);

/// The first `limit` flaky reports, and then a few near misses for the reader to confirm or reject.
std::string mined_text(std::span<const MinedReport> ranked, std::size_t limit);

/// The first `limit` reports, flaky or not. `complete` is whether the whole tracker was read.
std::string mined_json(std::span<const MinedReport> ranked, std::size_t limit, bool complete);

std::string evaluation_text(const EvaluationReport& report);
std::string evaluation_json(const EvaluationReport& report);

}  // namespace flaky::render
