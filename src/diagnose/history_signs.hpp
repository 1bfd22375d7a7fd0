#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/history.hpp"
#include "model/verdict.hpp"

namespace flaky::diagnose {

/// A pattern in when a test fails that chance would rarely give.
struct HistorySign {
  /// The name that rules know it by.
  std::string_view signal;
  /// The counts behind it, as the end of a sentence.
  std::string detail;
  /// For `fails-together`, the other test.
  TestIndex partner = kNoTest;
};

/// Looks for such patterns. Each test costs one pass over the runs.
class HistorySigns {
 public:
  /// Keeps the references.
  HistorySigns(const History& history, const Judgement& judgement);
  [[nodiscard]] std::vector<HistorySign> of(const Verdict& verdict) const;

 private:
  using Sign = std::optional<HistorySign>;
  using Runs = std::vector<RunIndex>;

  [[nodiscard]] Sign one_variant(const Verdict& verdict, std::size_t inside, std::size_t all) const;
  [[nodiscard]] Sign after_one_test(const Verdict& verdict, const Runs& ran) const;
  [[nodiscard]] Sign slow_failures(const Verdict& verdict) const;
  [[nodiscard]] Sign in_slow_runs(const Verdict& verdict) const;
  [[nodiscard]] Sign at_certain_times(const Verdict& verdict, const Runs& ran) const;
  [[nodiscard]] Sign fails_together(const Verdict& verdict, std::size_t ran) const;

  struct RunFacts {
    std::size_t variant = 0;
    /// Hour, weekday and day of the month, in UTC; absent where the run has no time of its own.
    std::optional<std::array<unsigned, 3>> calendar;
    /// The share of its variant's runs that were quicker; negative where it has no duration.
    double slowness = -1;
    std::vector<const Verdict*> flaked;
  };

  const History& history_;
  std::vector<std::string_view> variants_;
  std::vector<RunFacts> runs_;
  /// How unlikely a pattern must be, given how many tests are examined.
  double by_chance_ = 0;
  /// The same for an exact test, which needs no further margin.
  double by_chance_in_all_ = 0;
};

}  // namespace flaky::diagnose
