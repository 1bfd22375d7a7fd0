#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "experiment/lab.hpp"

namespace flaky::experiment {

/// What the history and the source tell of a test. Any of it may be unset.
struct Clues {
  /// Whether the test's failure in this round is one that it has on record.
  std::function<bool(const Round&, const TestResult&)> is_recorded_error;
  /// The tests before it in its latest failing runs.
  std::vector<Ids> failing_orders;
  /// The guessed cause, as named in docs/causes.md.
  std::string cause;
  /// The code of the fixtures and helpers in its file that it uses.
  std::string reached_code;
  std::function<std::string(const TestResult&)> source_of;
  /// Stop measuring once the test is seen to fail by itself.
  bool is_hurried = false;
  /// If the test fails when it is run twice, first look for another test that fails it.
  bool prefers_other_polluters = true;
  /// Tried first, since one polluter often has many victims.
  std::set<std::string> known_polluters;
};

/// A failure that has not been explained yet.
struct Lead {
  Condition condition;
  Observation seen;
};

/// Takes one test from a failure to the simplest condition that gives it. All but `conclude` may
/// throw `OutOfTime`.
class Inquiry {
 public:
  Inquiry(Lab& lab, const TestResult& test, Clues clues);

  /// Runs the test once.
  Observation attempt(const Condition& condition);
  /// Counts a round that was run elsewhere.
  Observation count(const Condition& condition, const Round& round);
  /// Returns whether there is nothing more to search for.
  bool follow(const Lead& lead);
  SearchResult conclude();
  /// From now on, a test that fails by itself is not measured further, nor is its seed looked for.
  void hurry() { is_hurried_ = true; }

  /// The tests that can run before this one, likeliest polluter first.
  Ids suspects();

 private:
  struct Tally {
    FailureCount failed;
    std::uint32_t passes = 0;

    [[nodiscard]] FailureCount of(Observation::Result wanted) const;
  };

  Tally& tally_of(const Condition& control);
  [[nodiscard]] bool has_wanted_error(const Condition& condition, const Round& round,
                                      const Observation& seen) const;
  void note_other_error(const Condition& condition, const Observation& seen);
  bool fails(const Condition& condition);
  std::vector<std::size_t> rank(const Ids& candidates);

  std::optional<FailureCount> confirm(const Condition& condition, const Condition& control,
                                      Observation::Result wanted, std::uint32_t patience);
  std::optional<FailureCount> confirm_in_forks(const Condition& condition);
  bool confirm_failure(const Condition& condition, const Condition& control,
                       std::uint32_t patience);
  bool follow_company(const Lead& lead, Observation::Result wanted);
  bool follow_plain();
  bool follow_passes();
  bool pin_seed(Factor factor);
  [[nodiscard]] Reproduction best() const;
  void attach_command(Reproduction& reproduction);

  Lab& lab_;
  const TestResult& test_;
  Clues clues_;
  Condition plain_ = lab_.plainest();
  Tally plain_tally_;
  Tally suite_tally_;
  /// How many of its latest runs failed in a row.
  std::uint32_t failing_streak_ = 0;
  std::uint32_t failures_ = 0;
  std::uint32_t failing_seed_ = 0;
  std::optional<Lead> last_failure_;
  std::optional<Lead> first_pass_;
  std::optional<Reproduction> found_;
  bool fails_on_import_ = false;
  bool is_hurried_ = clues_.is_hurried;
  bool is_command_tried_ = false;
  SearchResult result_;
};

}  // namespace flaky::experiment
