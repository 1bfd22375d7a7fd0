#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "model/findings.hpp"
#include "model/history.hpp"
#include "model/time.hpp"
#include "model/trend.hpp"
#include "model/verdict.hpp"

/// What flakes add up to: their trend, their cost, and the figures of owners and repositories.
namespace flaky {

/// What the flakes of some of a repository's tests cost. A run that several hit counts once.
class CostSum {
 public:
  /// The history and prices must outlive this object.
  CostSum(const History& history, std::span<const RunPrice> prices, Timestamp since)
      : history_{history}, prices_{prices}, since_{since} {}

  void add(const Verdict& verdict);

  [[nodiscard]] Cost cost() const { return cost_of(red_runs_, rerun_minutes_); }
  /// What the runs that the gate kept green would have cost, if each had been re-run once.
  [[nodiscard]] Cost saved() const { return cost_of(green_runs_, saved_minutes_); }

 private:
  [[nodiscard]] Cost cost_of(const std::set<RunIndex>& runs, double minutes) const;

  const History& history_;
  std::span<const RunPrice> prices_;
  Timestamp since_;
  std::set<RunIndex> red_runs_;
  std::set<RunIndex> green_runs_;
  double rerun_minutes_ = 0;
  double saved_minutes_ = 0;
};

/// Totals for a set of tests. docs/teams.md explains each figure.
struct Totals {
  /// An owner or a repository. Empty for all tests, and for those with no owner.
  std::string name;
  std::uint32_t flaky = 0;
  std::uint32_t broken = 0;
  std::uint32_t quarantined = 0;
  std::uint32_t fixed = 0;
  Cost cost;
  Cost saved;
  std::optional<double> median_days_to_fix;
  std::optional<double> oldest_quarantine_days;
  /// The days that have runs. None where runs have no times.
  std::vector<TrendDay> trend;
  Direction direction;
};

struct Overview {
  /// The period for costs and fixes.
  Timestamp start{};
  Timestamp end{};
  /// The runs have times.
  bool dated = false;
  Totals all;
  /// Costliest first. A test with two owners counts for both.
  std::vector<Totals> owners;
  std::vector<Totals> repositories;

  /// The owners' names in the form that `is_owned_by` takes.
  [[nodiscard]] std::vector<std::string> owner_names() const;
  [[nodiscard]] bool has_owners() const {
    return owners.size() > 1 || (!owners.empty() && !owners.front().name.empty());
  }
};

Overview overview_of(Repositories repositories);

/// Totals for one owner's tests, or for all tests. Costs and fixes count from `start`.
Totals totals_of(Repositories repositories, Timestamp start,
                 const std::optional<std::string>& owner);

/// The trend of all tests, or of one owner's, in all repositories or in one.
struct ScopedTrend {
  /// Empty text for the tests with no owner.
  std::optional<std::string> owner;
  /// Indices into `Repositories`: the repository in scope, if only one, and those whose runs count.
  std::optional<std::size_t> repository;
  std::vector<std::size_t> counted;
  Direction direction;
};

/// Returns the trend of every scope that has tests or runs.
std::vector<ScopedTrend> trends_of(Repositories repositories);

/// Whether `wanted` is among the owners, whatever its case and with or without its `@`. The word
/// `none` stands for a test that has no owner.
bool is_owned_by(const std::vector<std::string>& owners, std::string_view wanted);

/// The amount of data behind a report.
struct Scope {
  std::size_t runs = 0;
  std::uint64_t executions = 0;
};
Scope scope_of(Repositories repositories);

struct RankedTest {
  const Findings* findings = nullptr;
  const Verdict* verdict = nullptr;

  [[nodiscard]] const std::string& id() const { return findings->history.tests[verdict->test].id; }
  [[nodiscard]] const TestNotes& notes() const { return findings->notes_of(verdict->test); }
};

/// All repositories' verdicts in one list, ranked as within a single judgement.
std::vector<RankedTest> ranked_tests(Repositories repositories);

double days_between(Timestamp first, Timestamp last);

}  // namespace flaky
