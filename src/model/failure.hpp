#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/diagnosis.hpp"
#include "model/enum_names.hpp"
#include "model/run.hpp"
#include "model/verdict.hpp"

/// A failure of the current run: the evidence about it, and the verdict that `judge::decide` draws
/// from that evidence.
namespace flaky {

struct FailureCount {
  std::uint32_t failures = 0;
  std::uint32_t runs = 0;

  void add(bool failed) {
    failures += failed ? 1 : 0;
    ++runs;
  }
  [[nodiscard]] double rate() const { return runs == 0 ? 0 : 1.0 * failures / runs; }
};

/// How an error differs from the most similar known flake. Either part may be empty.
struct Difference {
  std::string now;
  std::string usually;
};

/// How a failure compares with the test's flakes, or with the base branch's latest failures.
enum class Match : std::uint8_t {
  none,
  /// Only other changes have failed the test this way, never unchanged code.
  unproven,
  /// The report does not say what went wrong.
  no_error,
  other_error,
  other_variant,
  /// Only values differ, and one earlier occurrence cannot show whether they normally vary.
  other_values,
  same,
};

/// What the history and the diff say of a failure, before anything is run again.
struct HistoryEvidence {
  /// Results that the verdict needs could not be read.
  bool unread = false;
  /// Several packages have a test with this id, so its history may be another test's.
  bool ambiguous = false;
  /// The change edits the test's own lines.
  bool edited = false;
  /// The change adds the test, or edits its file. Known only when we run the tests.
  bool added = false;
  bool file_edited = false;
  /// In a mass failure, how many tests failed with this error.
  std::uint32_t sharing_error = 0;
  /// The number of the test's other runs, set if they are too few to show a flake.
  std::optional<std::uint32_t> few_runs;

  Match flake = Match::none;
  /// The test's flake rate before this change.
  FailureRate rate;
  /// The test's failure rate in this variant before the change, excluding outages and
  /// `base_streak`.
  FailureRate earlier;
  /// Set if the test flakes with this signature, but the error's details differ.
  std::optional<Difference> difference;
  /// The signatures of the test's earlier flakes with this exact error. If it has no flakes, those
  /// of any such failures.
  std::vector<std::string> seen_as;
  std::vector<RunInfo> flake_runs;

  Match base = Match::none;
  /// How many of the base branch's latest runs in a row failed the test, and the newest few.
  std::uint32_t base_streak = 0;
  std::vector<RunInfo> base_runs;
  /// The test's flake rate does not explain that streak.
  bool base_broken = false;
  /// The base had this error before the streak, often enough for the streak to be chance.
  bool base_by_chance = false;

  /// This change's failures of the test, this one included.
  std::uint32_t own_failures = 0;
  /// In the change's previous run, the test failed this way once and passed on the first retry.
  bool failed_first_attempt_before = false;
  /// The test keeps failing, on this change or its base, beyond what its flake rate explains.
  bool persistent = false;
  /// How many flaky tests failed in this run, if that is too many to be chance.
  std::uint32_t flakes_together = 0;
  /// How many tests of the same class or file newly fail, if many do.
  std::uint32_t new_failures_beside = 0;
};

enum class Blame : std::uint8_t { new_failure, flaky, base, mass };
constexpr auto names_of(Blame) { return std::array{"new", "flaky", "base", "mass"}; }

/// The finding that a verdict rests on. docs/verdicts.md and docs/running.md describe each.
enum class BlameGround : std::uint8_t {
  no_known_flake,
  unknown_error,
  other_variant,
  unproven,
  test_edited,
  beyond_known_rate,
  too_many_flakes,
  too_little_history,
  no_error,
  beside_new_failures,
  known_flake,
  failing_on_base,
  shared_error,
  new_flake,
  keeps_failing,
  fails_after_other_tests,
  made_flakier,
  adds_flaky_test,
  out_of_budget,
  not_run_again,
  unread_history,
  start_not_restored,
  no_control,
  not_on_base,
  fails_first_attempt,
};
constexpr auto names_of(BlameGround) {
  return std::array{
      "no-known-flake",     "unknown-error",       "other-variant",   "unproven",
      "test-edited",        "beyond-known-rate",   "too-many-flakes", "too-little-history",
      "no-error",           "beside-new-failures", "known-flake",     "failing-on-base",
      "shared-error",       "new-flake",           "keeps-failing",   "fails-after-other-tests",
      "made-flakier",       "adds-flaky-test",     "out-of-budget",   "not-run-again",
      "unread-history",     "start-not-restored",  "no-control",      "not-on-base",
      "fails-first-attempt"};
}

/// What a failure is blamed on. The blame is derived from the ground, so the two cannot disagree.
struct FailureVerdict {
  BlameGround ground = BlameGround::no_known_flake;
  /// Depends on `ground`: the tests sharing the error, the base's failures in a row, this change's
  /// failures, the flakes or new failures in the same run, or the test's other runs.
  std::uint32_t count = 0;
  /// The newest few runs that support the verdict.
  std::vector<RunInfo> runs;
  /// The attempts that the verdict rests on, on the change and on the base.
  FailureCount here;
  FailureCount on_base;
  /// The failure is not a flake, but it is unknown whether the base fails too.
  bool lacks_control = false;

  [[nodiscard]] Blame blame() const;
  /// Whether the failure counts as new only for lack of evidence.
  [[nodiscard]] bool cannot_tell() const;
};

/// Which tests ran with a test.
enum class AttemptScope : std::uint8_t {
  /// The user's command, the first time.
  first,
  /// Only the tests that failed.
  alone,
  /// The failed tests, after as many earlier tests as add little time.
  neighbours,
  /// The whole command.
  context,
  /// The tests that passed, and that the change adds or edits.
  repeat,
  /// The failed test, after the few earlier tests that were seen to make it fail.
  polluters,
};
constexpr auto names_of(AttemptScope) {
  return std::array{"first", "alone", "neighbours", "context", "repeat", "polluters"};
}

/// One execution of a test by `run`.
struct Attempt {
  AttemptScope scope = AttemptScope::first;
  bool passed = false;
  std::string signature;
  std::string message;
  /// As in `execute::TestResult`.
  std::string error;
  std::string place;
  bool is_defect = false;
  /// The round's number, counting rounds on both the change and the base.
  std::uint32_t round = 0;
  /// The runner drew new seeds and a new order, and did not repeat the first run's.
  bool reseeded = false;
  /// One of a pair of attempts, one on the change and one on the base.
  bool by_turns = false;
  /// We had waited for an outage to end.
  bool after_pause = false;
  /// The checkout was as it had been before the first run.
  bool same_start = true;
};

/// How far the base can serve as a control.
enum class Control : std::uint8_t {
  usable,
  /// The base has not yet been seen to load its own copy of each changed file.
  unconfirmed,
  /// The base's tests may have loaded the change's code, so a failure there excuses nothing.
  may_run_change,
  /// The change may have altered the job, the machine or the database that both sides use.
  other_surroundings,
  lacks_test,
  /// There is no base, or it cannot be run.
  missing,
  /// There is no change, so the tested code is the base.
  identical,
};

/// The results of running a test. Empty if we only read reports.
struct Attempts {
  /// The attempts on the change, including the first run, and on the base.
  std::vector<Attempt> log;
  std::vector<Attempt> on_base;
  Control control = Control::missing;
  /// For messages: the base's name, such as "main", and why it is not a usable control.
  std::string base_name;
  std::string control_problem;
  /// Why the checkout could not be restored for a re-run; or empty.
  std::string start_obstacle;
  /// The budget ended while the verdict needed more.
  bool out_of_budget = false;
  /// If many tests failed with one error, the test whose re-runs count for this one.
  std::string leader;
  FailureVerdict leaders_verdict;
};

/// A failed test with its evidence. It is self-contained, so one job can show another's failures.
struct FailedTest {
  std::string test;
  std::string variant;
  std::string signature;
  std::string message;
  /// For a subtest, the id of its function.
  std::string function;
  /// The test failed only through subtests, and carries the evidence of the worst of them.
  bool through_subtests = false;
  HistoryEvidence history;
  Attempts attempts;
};

/// What is shown beside a failure. None of it enters the verdict.
struct FailureNotes {
  /// Relative to the repository's root; empty where the test was not found.
  std::string file;
  std::uint32_t line = 0;
  /// The test is on the base branch's quarantine list.
  bool quarantined = false;
  /// The flake rate that the tables show, including this run. Empty if no table lists the test.
  FailureRate rate;
  /// The diagnosed cause of a known flake; may be empty.
  std::string cause;
  CauseBasis cause_basis = CauseBasis::unknown;
  /// A shell command that reproduces the failure.
  std::string command;
};

struct JudgedFailure : FailedTest {
  FailureVerdict verdict;
  /// Unset if there is no gate.
  std::optional<bool> excused;
  FailureNotes notes;

  [[nodiscard]] Blame blame() const { return verdict.blame(); }
  [[nodiscard]] const FailureRate& rate_to_show() const {
    return notes.rate.executions > 0 ? notes.rate : history.rate;
  }
};

/// How `run` repeated the tests that a change adds or edits.
struct RepeatSummary {
  std::size_t changed = 0;
  /// How many of the changed tests were repeated, and for how many rounds.
  std::size_t repeated = 0;
  std::uint32_t rounds = 0;
  /// The ids of tests that pass only after others, and of tests that fail from some repeat on.
  std::vector<std::string> need_other_tests;
  std::vector<std::string> cannot_be_repeated;
  /// A test that flaked, but was not shown to be worse than before the change.
  struct OldFlake {
    std::string test;
    FailureCount here;
    FailureCount on_base;
  };
  std::vector<OldFlake> flaky_before;
  std::string base_name;
};

}  // namespace flaky
