#pragma once

#include <optional>
#include <span>
#include <vector>

#include "diagnose/questions/questions.hpp"

namespace flaky::diagnose {

struct RatingSettings {
  /// The least `risk` that the rules call risky.
  double threshold = 0.4;
  /// Also weigh, and send, fixtures, helpers and the code under test.
  bool with_context = true;
  RiskPrompt prompt = RiskPrompt::few_shot;
  std::size_t max_bytes = 0;
};

/// Fills all but the test's name and place. Where `chat` is null or gives no majority, the rules
/// decide.
RiskRating rate(CodeContext code, const RatingSettings& settings, const Rulebook& rules,
                llm::Chat* chat);

/// As `rate`, for a test in a repository. Empty where its code cannot be told from the rest.
std::optional<RiskRating> rate(const source::Definition& definition, Codebase& codebase,
                               const RatingSettings& settings, const Rulebook& rules,
                               llm::Chat* chat);

/// Those that can be rated, riskiest first.
std::vector<RiskRating> rate_all(std::span<const source::Definition> tests, Codebase& codebase,
                                 const RatingSettings& settings, const Rulebook& rules,
                                 llm::Chat* chat);

}  // namespace flaky::diagnose
