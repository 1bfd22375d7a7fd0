#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "mining/issue_tracker.hpp"
#include "mining/ranker.hpp"
#include "model/classifiers.hpp"
#include "model/diagnosis.hpp"

namespace flaky::mining {

// What a report's text refers to.

/// The title, the description and the comments read so far, without HTML comments.
std::string whole_text(const Report& report);

/// The first few tests that the report names, in its own spelling.
std::vector<std::string> named_tests(const Report& report);

/// For each report that has one, the pull request that fixes it. A pull request is its own fix,
/// unless it was abandoned.
std::map<std::int64_t, std::int64_t> fixing_pull_requests(std::span<const Report> reports);

/// What was found out about one report.
struct Mined {
  const Report* report = nullptr;
  float score = 0;
  bool flaky = false;
  ReportBasis basis = ReportBasis::score;
  SignSet signs = 0;
  /// 0 where none is known.
  std::int64_t fixed_by = 0;
  std::string cause{kUnknownCause};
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

/// A self-contained copy of the results, with no pointers into the reports.
std::vector<MinedReport> results_of(std::span<const Mined> ranked);

}  // namespace flaky::mining
