#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "diagnose/code/context.hpp"
#include "diagnose/failure.hpp"
#include "diagnose/history_signs.hpp"
#include "diagnose/scorecard.hpp"

namespace flaky::diagnose {

/// All that is known of one test. Any of it may be empty.
struct Case {
  std::string test;
  /// As `rule_language` gives it.
  std::string_view language;
  /// Commonest first.
  std::vector<Failure> failures;
  CodeContext code;
  std::vector<HistorySign> history;
};

/// Applies every rule to a case. One piece of code must always meet the same `rules`, since it
/// remembers which of them match.
Scorecard weigh(const Case& known, const Rulebook& rules);

/// The offline verdict, with advice in the test's language.
Diagnosis diagnosis_from(const Conclusion& conclusion, std::string_view language,
                         const Rulebook& rules);

}  // namespace flaky::diagnose
