#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "diagnose/code/context.hpp"
#include "diagnose/failure.hpp"
#include "diagnose/rules.hpp"
#include "model/diagnosis.hpp"
#include "model/history.hpp"
#include "model/verdict.hpp"

namespace flaky::diagnose {

/// A pattern in when a test fails that is unlikely to be chance.
struct HistorySign {
  /// The name by which rules refer to the pattern.
  std::string_view signal;
  /// The supporting counts, as the end of a sentence.
  std::string detail;
  /// For `fails-together`, the other test.
  TestIndex partner = kNoTest;
};

/// Finds `HistorySign`s. Each test costs one pass over the runs.
class HistorySigns {
 public:
  /// The arguments must outlive this object.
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
    /// The share of the variant's runs that were faster. Negative if the run has no duration.
    double slowness = -1;
    std::vector<const Verdict*> flaked;
  };

  const History& history_;
  std::vector<std::string_view> variants_;
  std::vector<RunFacts> runs_;
  /// The significance level for a pattern, given how many tests are examined.
  double by_chance_ = 0;
  /// The level for an exact test, which needs no further margin.
  double by_chance_in_all_ = 0;
};

struct CauseScore {
  std::string cause;
  double points = 0;
};

struct Conclusion {
  std::string cause;
  /// The fix that the cause's strongest rule recommends; see `Rulebook::advice`.
  std::string fix;
  /// Strongest first.
  std::vector<CauseEvidence> evidence;
  /// Every cause with any sign, strongest first.
  std::vector<CauseScore> ranking;
};

/// Adds up the signs of each cause.
class Scorecard {
 public:
  /// If no failure was seen, the conclusion is only a forecast, and weaker signs are enough.
  explicit Scorecard(bool failure_seen = true) : failure_seen_{failure_seen} {}

  /// A rule counts once, where it is strongest. `strength` scales its weight.
  void add(const Rule& rule, double strength, CauseEvidence evidence);
  /// `unknown` unless one cause has enough points and a clear lead.
  [[nodiscard]] Conclusion conclusion() const;
  /// From 0 to 1: the chance that at least one sign makes the test flaky, going by their `risk`.
  [[nodiscard]] double risk() const;
  /// The signs that carry risk, riskiest first.
  [[nodiscard]] std::vector<CauseEvidence> risky_signs() const;

 private:
  struct Sign {
    const Rule* rule = nullptr;
    double strength = 0;
    CauseEvidence evidence;
    [[nodiscard]] double points() const { return rule->weight * strength; }
  };
  static std::vector<CauseEvidence> evidence_of(const std::vector<Sign>& signs);

  bool failure_seen_;
  std::vector<Sign> signs_;
};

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

/// Applies every rule to a case. Always use the same `rules` for the same code, since statements
/// cache their matches.
Scorecard weigh(const Case& known, const Rulebook& rules);

/// The offline verdict, with advice in the test's language.
Diagnosis diagnosis_from(const Conclusion& conclusion, std::string_view language,
                         const Rulebook& rules);

}  // namespace flaky::diagnose
