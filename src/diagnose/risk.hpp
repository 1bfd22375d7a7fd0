#pragma once

#include <optional>
#include <string>
#include <vector>

#include "diagnose/questions/questions.hpp"

namespace flaky::diagnose {

/// How likely a test with no history is to flake. It is advice, not a verdict.
struct Rating {
  std::string test;
  std::string file;
  std::uint32_t line = 0;
  /// From 0 to 1: a score by the rules, or the share of a model's answers that say flaky.
  double risk = 0;
  bool risky = false;
  /// The likeliest cause, with the signs of risk as its evidence.
  Diagnosis diagnosis;
  std::optional<Opinion> opinion;
};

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
Rating rate(CodeContext code, const RatingSettings& settings, const Rulebook& rules,
            llm::Chat* chat);

/// As `rate`, for a test in a repository. Empty where its code cannot be told from the rest.
std::optional<Rating> rate(const source::Definition& definition, Codebase& codebase,
                           const RatingSettings& settings, const Rulebook& rules, llm::Chat* chat);

}  // namespace flaky::diagnose
