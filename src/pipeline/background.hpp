#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "execute/round.hpp"
#include "judge/records.hpp"
#include "judge/run_facts.hpp"
#include "judge/subject.hpp"
#include "pipeline/known_tests.hpp"
#include "proof/prover.hpp"
#include "source/changed_lines.hpp"
#include "source/test_places.hpp"

namespace flaky::pipeline {

/// Answers the prover from the history and the change. The constructor's arguments must outlive it.
class Background : public proof::Background {
 public:
  /// `current` holds the first round. `changes` is unset if the diff is unknown.
  Background(const KnownTests& known, const judge::CurrentRun& current,
             const std::optional<source::ChangedFiles>& changes, source::TestPlaces& places)
      : known_{known}, current_{current}, changes_{changes}, places_{places} {}

  std::vector<std::string> changed_tests(const execute::Round& round) override;
  std::vector<std::string> blamed_before(const execute::Round& round) override;
  std::vector<FailedTest> evidence(const execute::Round& round,
                                   const execute::Selection& tests) override;
  [[nodiscard]] bool is_quarantined(const FailedTest& failure) const override;
  [[nodiscard]] bool is_near_the_change(const execute::TestResult& test) const override;
  /// Whether tests that usually run are missing from the first round without explanation.
  bool lacks_usual_tests();

 private:
  const judge::Records& records();
  [[nodiscard]] const RunInfo& info() const { return current_.runs.runs.front().info; }
  [[nodiscard]] const source::ChangedFiles& files() const {
    return changes_ ? *changes_ : no_files_;
  }
  [[nodiscard]] judge::Subject subject_of(const History& run, CodeChange& change) const;
  std::vector<std::string> added_rows(const std::vector<Test>& tests);
  void drop_siblings_of_new_rows(const std::vector<Test>& tests, std::vector<std::string>& edited);
  /// Maps each failed test that the change only renames or moves to its old index in the history.
  std::unordered_map<std::string_view, TestIndex> moved_tests(const History& run);

  const KnownTests& known_;
  const judge::CurrentRun& current_;
  const std::optional<source::ChangedFiles>& changes_;
  source::TestPlaces& places_;
  /// Built on first use, since a run with no failure needs neither.
  History executions_;
  std::optional<judge::Records> records_;
  const source::ChangedFiles no_files_;
};

}  // namespace flaky::pipeline
