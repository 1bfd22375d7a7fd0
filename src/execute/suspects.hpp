#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "execute/proof.hpp"
#include "execute/suspect.hpp"

namespace flaky::execute {

/// The suspects of one run, and what each round shows of them.
class Suspects {
 public:
  explicit Suspects(Background& background) : background_{background} {}

  /// Adds the tests of a whole round that the change adds or edits.
  void add_changed(const Round& round, RepeatSummary& summary);
  /// Adds the failures of a whole round that are no suspects yet.
  void add_failures(const Round& round);
  /// Remembers which other tests passed in a whole round.
  void add_passes(const Round& round);
  /// Notes an attempt for each suspect in `names`. Returns one that the round does not show
  /// running.
  const Suspect* note(const Round& round, AttemptScope scope, const std::set<TestName>& names);

  /// Whether a round fails a test that is no suspect, and has not been seen to pass.
  [[nodiscard]] bool has_fresh_failure(const Round& round) const;
  [[nodiscard]] bool is_changed(const TestResult& test) const;

  std::map<TestName, Suspect> by_name;

 private:
  /// How the history blames each failed test of a round, by id. It is asked only when needed.
  class Blames;

  Suspect& add(const TestResult& test);
  void note_one(Suspect& suspect, const std::vector<const TestResult*>& results, AttemptScope scope,
                Blames& blames) const;

  Background& background_;
  std::set<std::string> changed_;
  /// The other tests that passed in a whole round.
  std::set<TestName> passed_;
};

}  // namespace flaky::execute
