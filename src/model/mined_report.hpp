#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace flaky {

/// Who decided whether a report is about flakiness.
enum class ReportBasis : std::uint8_t { score, label, feedback, model };

/// An issue or a pull request, and what `mine` made of it. Its text is not clean.
struct MinedReport {
  std::int64_t number = 0;
  std::string title;
  std::string url;
  bool pull_request = false;
  float score = 0;
  bool flaky = false;
  ReportBasis basis = ReportBasis::score;
  /// What speaks for flakiness, in words, strongest first.
  std::vector<std::string> signs;
  /// 0 where none is known.
  std::int64_t fixed_by = 0;
  std::string cause;
  std::vector<std::string> tests;
};

}  // namespace flaky
