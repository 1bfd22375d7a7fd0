#include "diagnose/risk.hpp"

#include <algorithm>
#include <cmath>

#include "support/progress.hpp"

namespace flaky::diagnose {

RiskRating rate(CodeContext code, const RatingSettings& settings, const Rulebook& rules,
                llm::Chat* chat) {
  if (!settings.with_context) code.resize(1);
  const std::string_view language = rule_language(code[0].file->syntax.language());
  const Case known{.language = language, .code = std::move(code)};
  const Scorecard card = weigh(known, rules);
  RiskRating rating{.risk = std::round(100 * card.risk()) / 100,
                    .diagnosis = diagnosis_from(card.conclusion(), known.language, rules)};
  rating.risky = rating.risk >= settings.threshold;
  rating.diagnosis.evidence = card.risky_signs();
  if (chat != nullptr) {
    rating.opinion = ask_for_risk(*chat, known.code, settings.prompt, settings.max_bytes);
  }
  if (const auto& opinion = rating.opinion) {
    rating.diagnosis.evidence.insert(rating.diagnosis.evidence.begin(), evidence_from(*opinion));
    if (!opinion->has_majority()) return rating;
    rating.risky = opinion->answer == kFlakyLabel;
    const double agreement = 1.0 * opinion->agreeing / opinion->samples;
    rating.risk = std::round(100 * (rating.risky ? agreement : 1 - agreement)) / 100;
  }
  return rating;
}

std::optional<RiskRating> rate(const source::Definition& definition, Codebase& codebase,
                               const RatingSettings& settings, const Rulebook& rules,
                               llm::Chat* chat) {
  const CodeFile* file = codebase.file(definition.path);
  const CodeUnit* unit = file != nullptr ? file->unit_of(definition) : nullptr;
  if (unit == nullptr) return std::nullopt;
  RiskRating rating =
      rate(context_of(*file, *unit, {}, settings.with_context ? &codebase : nullptr), settings,
           rules, chat);
  rating.test = definition.as_test().id;
  rating.file = definition.path;
  rating.line = definition.line;
  return rating;
}

std::vector<RiskRating> rate_all(std::span<const source::Definition> tests, Codebase& codebase,
                                 const RatingSettings& settings, const Rulebook& rules,
                                 llm::Chat* chat) {
  std::vector<RiskRating> ratings;
  Progress progress{"Rating tests"};
  for (const source::Definition& test : tests) {
    progress.show(ratings.size(), tests.size());
    if (auto rating = rate(test, codebase, settings, rules, chat)) {
      ratings.push_back(std::move(*rating));
    }
  }
  std::ranges::stable_sort(ratings, std::greater{}, &RiskRating::risk);
  return ratings;
}

}  // namespace flaky::diagnose
