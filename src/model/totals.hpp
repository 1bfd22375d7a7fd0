#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/findings.hpp"
#include "model/trend.hpp"

namespace flaky {

/// The figures of some tests. docs/teams.md says what each means.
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
  /// Of costs and fixes.
  Timestamp start{};
  Timestamp end{};
  /// The runs have times.
  bool dated = false;
  Totals all;
  /// Costliest first. A test with two owners counts for both.
  std::vector<Totals> owners;
  std::vector<Totals> repositories;

  /// As `is_owned_by` takes them.
  [[nodiscard]] std::vector<std::string> owner_names() const;
  [[nodiscard]] bool has_owners() const {
    return owners.size() > 1 || (!owners.empty() && !owners.front().name.empty());
  }
};

Overview overview_of(Repositories repositories);

/// Of one owner's tests or, with none given, of all. Costs and fixes count from `start`.
Totals totals_of(Repositories repositories, Timestamp start,
                 const std::optional<std::string>& owner);

/// Whether `wanted` is among the owners, whatever its case and with or without its `@`. The word
/// `none` stands for a test that has no owner.
bool is_owned_by(const std::vector<std::string>& owners, std::string_view wanted);

/// How much a report rests on.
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

/// Every repository's verdicts in one list, in the order that each judgement has.
std::vector<RankedTest> ranked_tests(Repositories repositories);

double days_between(Timestamp first, Timestamp last);

}  // namespace flaky
