#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "execute/round.hpp"
#include "judge/decide.hpp"
#include "proof/prover.hpp"

namespace flaky::proof {

using execute::Selection;
using execute::TestName;

/// A test that has failed, or that is to be repeated. Tests that a runner cannot tell apart are one
/// suspect, which passes only when they all do.
struct Suspect {
  TestResult test;
  std::size_t namesakes = 1;
  FailedTest failure;
  judge::ProofRules rules;
  /// If many tests failed with one error, the one whose re-runs count for them all.
  const Suspect* leader = nullptr;
  /// The few earlier tests after which it has failed, once those have been searched for.
  std::vector<TestResult> polluters;
  /// How many rounds should have run the test but did not, by scope and side.
  std::map<std::pair<AttemptScope, bool>, std::uint32_t> absences;
  /// The test has passed in a cold round, with even compiled files and caches as at the start.
  /// Until then a warm pass is not counted, and only makes the next rounds cold.
  bool has_passed_cold = false;
  bool has_passed_warm = false;
  /// The test's next step does not fit in the budget.
  bool is_dropped = false;
  judge::Decision decision;

  [[nodiscard]] bool failed_first() const { return !failure.attempts.log.front().passed; }
  [[nodiscard]] bool needs_cold() const {
    return failed_first() && !has_passed_cold &&
           (has_passed_warm || failure.attempts.log.size() == 1);
  }
  /// Whether it fails the build, whatever else is run.
  [[nodiscard]] bool is_red() const;
};

/// The suspects of one run, and what each round shows of them.
class Suspects {
 public:
  Suspects(Background& background, const Settings& settings)
      : background_{background}, settings_{settings}, base_{settings.base} {}

  /// Adds the round's failures, except for tests that are already suspects or have passed before.
  void add_failures(const Round& round);
  /// Adds the tests of a whole round that are to be repeated.
  void add_repeated(const Round& round, RepeatSummary& summary);
  /// Records a round's results as attempts of the `asked` suspects. A whole round also counts for
  /// the other suspects.
  void note(const Round& round, const judge::Step& step, const execute::Request& request,
            const std::vector<Suspect*>& asked);
  /// Brings every decision up to date.
  void decide();

  [[nodiscard]] bool has_a_red_one() const {
    return std::ranges::any_of(by_name, [](const auto& one) { return one.second.is_red(); });
  }
  [[nodiscard]] bool is_changed(const TestResult& test) const { return changed_.contains(test.id); }
  /// The failures with their verdicts. A Go function gets the worst verdict of its subtests.
  [[nodiscard]] std::vector<JudgedFailure> verdicts() const;
  void add_notes_on_repeats(RepeatSummary& summary) const;

  std::map<TestName, Suspect> by_name;

 private:
  void add(const Round& round, const Selection& tests);
  void choose_leaders(const std::vector<Suspect*>& added);
  [[nodiscard]] bool has_failed(const Suspect& suspect, const TestResult& result) const;
  [[nodiscard]] const TestResult* moved_error(const Suspect& suspect, const Round& round) const;
  void note_absence(Suspect& suspect, const Round& round, AttemptScope scope, bool on_base);

  Background& background_;
  const Settings& settings_;
  execute::BaseStatus base_;
  bool seeded_ = false;
  std::uint32_t rounds_ = 0;
  std::set<std::string> changed_;
  /// The tests that have passed from the same start. A later failure does not make them suspects.
  execute::NameSet passed_;
  /// Go functions that failed only through their subtests.
  std::vector<FailedTest> functions_;
};

}  // namespace flaky::proof
