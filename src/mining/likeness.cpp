#include "mining/likeness.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

namespace flaky::mining {
namespace {

constexpr int kFittingPasses = 12;

}  // namespace

float probability_of(float log_odds) { return 1 / (1 + std::exp(-log_odds)); }

// Dual coordinate ascent: each step moves one example's say towards what its error calls for.
Likeness::Likeness(std::vector<const Vectors*> spaces, std::vector<Example> examples)
    : spaces_{std::move(spaces)} {
  for (const Vectors* space : spaces_) directions_.emplace_back(space->dimensions());
  // A fixed shuffle: a long run of like examples would make the steps swing.
  std::ranges::sort(examples, {}, [](const Example& example) {
    return std::uint64_t{example.row} * 0x9E3779B97F4A7C15U;
  });
  std::vector<float> says(examples.size());
  for (int pass = 0; pass < kFittingPasses; ++pass) {
    for (std::size_t index = 0; index < examples.size(); ++index) {
      const Example& example = examples[index];
      const float error =
          (example.flaky ? 1.0F : 0.0F) - probability_of(example.prior + of(example.row));
      const float step = ((example.max_say * error) - says[index]) / (1 + (example.max_say / 4));
      says[index] += step;
      for (std::size_t space = 0; space < spaces_.size(); ++space) {
        spaces_[space]->add_to(directions_[space], example.row, step);
      }
    }
  }
}

float Likeness::of(std::size_t row) const {
  float total = 0;
  for (std::size_t space = 0; space < spaces_.size(); ++space) {
    total += spaces_[space]->dot(row, directions_[space]);
  }
  return total / static_cast<float>(spaces_.size());
}

}  // namespace flaky::mining
