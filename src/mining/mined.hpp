#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "diagnose/causes.hpp"
#include "mining/ranker.hpp"

namespace flaky::mining {

/// Who decided whether a report is about flakiness.
enum class Basis : std::uint8_t { score, label, feedback, model };

/// What was found out about one report.
struct Mined {
  const Report* report = nullptr;
  float score = 0;
  bool flaky = false;
  Basis basis = Basis::score;
  SignSet signs = 0;
  /// 0 where none is known.
  std::int64_t fixed_by = 0;
  std::string cause{diagnose::kUnknownCause};
  std::vector<std::string> tests;
};

struct MiningSettings {
  Answers feedback;
  /// See `with_labelled`.
  std::vector<std::string> labels;
  double threshold = kDefaultThreshold;
  Embedder embed;
};

/// Every report, likeliest first. The results point into `reports`.
std::vector<Mined> rank_reports(std::span<const Report> reports, const MiningSettings& settings);

/// Adds each report's fix and, for a flaky one, its cause and tests.
void add_particulars(std::span<Mined> ranked, std::span<const Report> reports);

}  // namespace flaky::mining
