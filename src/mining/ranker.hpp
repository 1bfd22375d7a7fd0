#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "mining/answers.hpp"
#include "mining/report.hpp"
#include "mining/signs.hpp"

namespace flaky::mining {

/// One vector for each text.
using Embedder = std::function<std::vector<std::vector<float>>(const std::vector<std::string>&)>;

inline constexpr double kDefaultThreshold = 0.5;

struct Rating {
  /// From 0 to 1, higher for a likelier report of flakiness. 1 or 0 where the answer was given.
  float score = 0;
  SignSet signs = 0;
};

/// Rates each report, in the order given, by its signs and its likeness to the built-in reports
/// and to those with `answers`. `embed` may be empty.
std::vector<Rating> rate_reports(std::span<const Report> reports, const Answers& answers,
                                 const Embedder& embed = {});

}  // namespace flaky::mining
