#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "diagnose/questions/questions.hpp"
#include "diagnose/rules.hpp"
#include "llm/chat.hpp"
#include "model/findings.hpp"
#include "source/locate.hpp"
#include "source/source_tree.hpp"

/// Adds causes and fixes to what the judge found, and rates tests that have no history.
namespace flaky::diagnose {

/// Sets `TestNotes::diagnosis`, offline, for the `costliest` flaky or recovered tests and those
/// that fail in the current run. `tree` and `locator` are both null if there is no checkout. Null
/// `rules` means the built-in ones.
void add_diagnoses(Findings& findings, source::SourceTree* tree, source::Locator* locator,
                   const Rulebook* rules, std::size_t costliest);

/// The fix for what an experiment has shown; empty where it showed no cause.
std::string advice_for(const Reproduction& reproduction, std::string_view language,
                       const Rulebook& rules);

/// The causes of tests that an experiment made fail, but that no run shows to be flaky.
std::vector<ShownCause> causes_shown_only_by_experiments(const Findings& findings,
                                                         const Rulebook* rules);

struct AdviceRequest {
  /// May be null.
  source::SourceTree* tree = nullptr;
  std::string tests_root = "tests";
  const Rulebook* rules = nullptr;
  /// Which of the flaky tests to ask about; unset means all, costliest first.
  std::function<bool(const Test&)> wanted;
  bool fixes = true;
  /// How a similar flake was fixed before, as plain text or empty. May be unset.
  std::function<std::string(TestIndex)> earlier_fix;
};

struct ModelAdvice {
  std::optional<ModelOpinion> opinion;
  /// The edits that `Diagnosis::suggested_diff` shows.
  std::vector<source::FileEdit> fix;
};

/// After `add_diagnoses`, asks the model for causes and then fixes, and adds both to the diagnoses.
/// A diagnosis is unchanged if the model gives no answer.
std::map<TestIndex, ModelAdvice> add_model_advice(Findings& findings, llm::Session& model,
                                                  const AdviceRequest& request);

struct RatingSettings {
  /// The lowest `risk` that counts as risky.
  double threshold = 0.4;
  /// Also weigh fixtures, helpers and the code under test, and send them to the model.
  bool with_context = true;
  RiskPrompt prompt = RiskPrompt::few_shot;
  std::size_t max_bytes = 0;
};

/// Fills in everything but the test's name and location. If `chat` is null or gives no majority,
/// the rules decide.
RiskRating rate(CodeContext code, const RatingSettings& settings, const Rulebook& rules,
                llm::Chat* chat);

/// As `rate`, for a test in a repository. Returns nullopt if its code is not found.
std::optional<RiskRating> rate(const source::Definition& definition, Codebase& codebase,
                               const RatingSettings& settings, const Rulebook& rules,
                               llm::Chat* chat);

/// Ratings for the tests that can be rated, riskiest first.
std::vector<RiskRating> rate_all(std::span<const source::Definition> tests, Codebase& codebase,
                                 const RatingSettings& settings, const Rulebook& rules,
                                 llm::Chat* chat);

}  // namespace flaky::diagnose
