#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/diagnosis.hpp"
#include "model/verdict.hpp"

namespace flaky {

enum class Blame : std::uint8_t { new_failure, flaky, base, mass };

/// The finding behind a blame.
enum class BlameGround : std::uint8_t {
  // new_failure
  no_known_flake,
  unknown_error,
  other_variant,
  unproven,
  test_edited,
  beyond_known_rate,
  too_many_flakes,
  // new_failure, though nothing says whose it is
  too_little_history,
  no_error,
  beside_new_failures,
  // flaky
  known_flake,
  // base
  failing_on_base,
  // mass
  shared_error,
  // After re-runs: flaky
  new_flake,
  // After re-runs: new_failure
  keeps_failing,
  fails_after_other_tests,
  made_flakier,
  adds_flaky_test,
  out_of_budget,
  not_run_again,
  // new_failure, since what it would be judged by could not be read
  unread_history,
};

/// Which tests ran with a test.
enum class AttemptScope : std::uint8_t {
  /// The user's command, the first time.
  first,
  /// Only the tests that failed.
  alone,
  /// Also as many of the tests before it as take little time, and those near the change.
  neighbours,
  /// Also all that ran before it, or the whole command.
  context,
  /// The tests that the change adds or edits, with another seed and order.
  repeat,
};

/// One execution of a test by `run`.
struct Attempt {
  AttemptScope scope = AttemptScope::first;
  bool passed = false;
  std::string signature;
  std::string message;
};

/// What sets a failure apart from the flake that is most like it. Either part may be empty.
struct Difference {
  std::string now;
  std::string usually;
};

/// One failure of the current run. It stands alone, so that one matrix leg can show another's.
struct BlamedFailure {
  std::string test;
  std::string variant;
  Blame blame = Blame::new_failure;
  BlameGround ground = BlameGround::no_known_flake;
  std::string signature;
  std::string message;
  /// The test's flake rate before this change.
  FailureRate rate;
  /// By its ground: tests sharing the error, failures running on the base branch, this change's
  /// failures, flakes or new failures beside it, or the runs that there are to go by.
  std::uint32_t count = 0;
  /// The change edits the test's own lines.
  bool edited = false;
  /// The test keeps failing, on this change or its base, beyond what its flake rate explains.
  bool persistent = false;
  /// Set where the test flakes with this signature, but not with this very error.
  std::optional<Difference> difference;
  /// The signatures of earlier failures with this very error: its flakes' or, if it has none, any.
  std::vector<std::string> seen_as;
  /// The base branch has failed it once, with other values.
  bool nearly_as_on_base = false;
  /// For a subtest, the id of its function.
  std::string function;
  /// It has no error of its own: its subtests failed.
  bool through_subtests = false;
  /// It is on the base branch's quarantine list.
  bool quarantined = false;
  /// The newest few runs that back the blame.
  std::vector<RunInfo> evidence;
  /// Relative to the repository's root; empty where the test was not found.
  std::string file;
  std::uint32_t line = 0;
  /// The diagnosed cause of a known flake; may be empty.
  std::string cause;
  /// Every failure in this variant before the change, explained or not, but for outages and the
  /// base's present streak.
  FailureRate earlier;
  /// Empty where the failure was judged from the history alone.
  std::vector<Attempt> attempts;
  /// The gate's answer for it; nothing where there is no gate.
  std::optional<bool> excused;
  /// Its flake rate as every table shows it, this run included; no executions where none does.
  FailureRate shown_rate;
  CauseBasis cause_basis = CauseBasis::unknown;
  /// For a shell, to see it fail.
  std::string command;

  [[nodiscard]] const FailureRate& rate_to_show() const {
    return shown_rate.executions > 0 ? shown_rate : rate;
  }
  [[nodiscard]] bool cannot_tell() const {
    return ground == BlameGround::too_little_history || ground == BlameGround::no_error ||
           ground == BlameGround::beside_new_failures || ground == BlameGround::unread_history;
  }
};

/// How `run` repeated the tests that a change adds or edits.
struct RepeatSummary {
  std::size_t changed = 0;
  /// How many of them were chosen, and for how many rounds.
  std::size_t repeated = 0;
  std::uint32_t rounds = 0;
  /// The ids of those that pass only after other tests.
  std::vector<std::string> need_other_tests;
};

std::string_view name_of(Blame blame);
std::string_view name_of(BlameGround ground);
std::string_view name_of(AttemptScope scope);

}  // namespace flaky
