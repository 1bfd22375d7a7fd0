#include "evaluation/metrics.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "model/diagnosis.hpp"

namespace flaky::evaluation {
namespace {

/// As `LabelCounts`, in numbers that can hold a baseline's expected counts.
struct LabelTally {
  double count = 0;
  double answered = 0;
  double right = 0;
};
using LabelTallies = std::map<std::string, LabelTally, std::less<>>;

double ratio_or_zero(double above, double below) { return below > 0 ? above / below : 0; }

ClassifierScores scores_of(const LabelTallies& tallies, bool yes_or_no) {
  double total = 0;
  double right = 0;
  double chance = 0;
  double count_squares = 0;
  double answer_squares = 0;
  for (const auto& [label, tally] : tallies) {
    total += tally.count;
    right += tally.right;
    chance += tally.count * tally.answered;
    count_squares += tally.count * tally.count;
    answer_squares += tally.answered * tally.answered;
  }
  ClassifierScores scores{.accuracy = right / total};
  scores.mcc = ratio_or_zero(right * total - chance, std::sqrt((total * total - count_squares) *
                                                               (total * total - answer_squares)));
  for (const auto& [label, tally] : tallies) {
    const double share = yes_or_no ? (label == kFlakyLabel ? 1.0 : 0.0) : tally.count / total;
    scores.precision += share * ratio_or_zero(tally.right, tally.answered);
    scores.recall += share * ratio_or_zero(tally.right, tally.count);
    scores.f1 += share * ratio_or_zero(2 * tally.right, tally.count + tally.answered);
  }
  return scores;
}

std::vector<BaselineScores> baselines_for(LabelTallies tallies, double total, bool yes_or_no) {
  std::erase_if(tallies, [](const auto& entry) { return entry.second.count == 0; });
  if (yes_or_no) {
    tallies.try_emplace(std::string{kFlakyLabel});
    tallies.try_emplace(std::string{kNotFlakyLabel});
  }
  const auto commonest =
      std::ranges::max_element(tallies, {}, [](const auto& entry) { return entry.second.count; });
  const std::string favourite = yes_or_no ? std::string{kFlakyLabel} : commonest->first;
  const auto choices = static_cast<double>(tallies.size());
  LabelTallies constant;
  LabelTallies guessed;
  for (const auto& [label, tally] : tallies) {
    constant[label] = label == favourite ? LabelTally{tally.count, total, tally.count}
                                         : LabelTally{tally.count, 0, 0};
    guessed[label] = {tally.count, total / choices, tally.count / choices};
  }
  return {{"always-" + favourite, scores_of(constant, yes_or_no)},
          {"random", scores_of(guessed, yes_or_no)}};
}

double mean_hamming_distance(std::span<const std::vector<std::string>> repeats) {
  double differing = 0;
  double compared = 0;
  for (std::size_t later = 1; later < repeats.size(); ++later) {
    for (const auto& earlier : repeats.first(later)) {
      for (std::size_t example = 0; example < earlier.size(); ++example) {
        differing += earlier[example] != repeats[later][example] ? 1 : 0;
        ++compared;
      }
    }
  }
  return ratio_or_zero(differing, compared);
}

}  // namespace

Evaluation score_answers(std::span<const std::string> truth,
                         std::span<const std::vector<std::string>> repeats) {
  const auto total = static_cast<double>(truth.size());
  LabelTallies tallies;
  double unknown = 0;
  double wrong = 0;
  for (std::size_t example = 0; example < truth.size(); ++example) {
    const std::string& answer = repeats.front()[example];
    ++tallies[truth[example]].count;
    ++tallies[answer].answered;
    if (answer == truth[example]) {
      ++tallies[answer].right;
    } else {
      ++(answer == kUnknownCause ? unknown : wrong);
    }
  }
  const bool yes_or_no = truth.front() == kFlakyLabel || truth.front() == kNotFlakyLabel;
  Evaluation result{.examples = truth.size(),
                    .scores = scores_of(tallies, yes_or_no),
                    .unknown = unknown / total,
                    .wrong = wrong / total,
                    .baselines = baselines_for(tallies, total, yes_or_no),
                    .repeats = repeats.size(),
                    .hamming = mean_hamming_distance(repeats)};
  for (const auto& [label, tally] : tallies) {
    result.labels.push_back({label, static_cast<std::size_t>(tally.count),
                             static_cast<std::size_t>(tally.answered),
                             static_cast<std::size_t>(tally.right)});
  }
  std::ranges::stable_sort(result.labels, std::greater{}, &LabelCounts::count);
  return result;
}

}  // namespace flaky::evaluation
