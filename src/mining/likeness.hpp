#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "mining/vectors.hpp"

namespace flaky::mining {

/// A report whose answer is known.
struct Example {
  std::size_t row = 0;
  bool flaky = false;
  /// The log-odds that other evidence gives it already.
  float prior = 0;
  /// The most that its cosine similarity to a report can add to that report's log-odds.
  float max_say = 1;
};

/// A weighted sum of a report's cosine similarities to the examples: those to flaky ones count for
/// it and the others against. Logistic regression sets the weights, so an example that the rest
/// explain has little say, and one that surprises has much. The sum folds into one vector, which
/// makes scoring a single product however many examples there are.
class Likeness {
 public:
  /// Keeps the pointers. Similarity is averaged over `spaces`.
  Likeness(std::vector<const Vectors*> spaces, std::vector<Example> examples);

  /// In log-odds.
  [[nodiscard]] float of(std::size_t row) const;

 private:
  std::vector<const Vectors*> spaces_;
  std::vector<std::vector<float>> directions_;
};

float probability_of(float log_odds);

}  // namespace flaky::mining
