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

/// What sets a failure apart from the flake that is most like it. Either part may be empty.
struct Difference {
  std::string now;
  std::string usually;
};

/// How a failure compares with the test's flakes, or with the base branch's latest failures.
enum class Match : std::uint8_t {
  none,
  /// Other changes failed it this way, but unchanged code never has.
  unproven,
  /// The report does not say what went wrong.
  no_error,
  other_error,
  other_variant,
  /// Only values differ, and one sighting cannot tell whether they vary.
  other_values,
  same,
};

/// What the history and the diff say of a failure, before anything is run again.
struct HistoryEvidence {
  /// Results that would tell could not be read.
  bool unread = false;
  /// Several packages have a test with this id, so its history may be another test's.
  bool ambiguous = false;
  /// The change edits the test's own lines.
  bool edited = false;
  /// It brings the test, or edits the test's file. These two are known only where we run the tests.
  bool added = false;
  bool file_edited = false;
  /// Where one error took down much of the run, the tests that failed with it.
  std::uint32_t sharing_error = 0;
  /// Set where the history has too few other runs of the test to show a flake.
  std::optional<std::uint32_t> few_runs;

  Match flake = Match::none;
  /// The test's flake rate before this change.
  FailureRate rate;
  /// All its failures in this variant before the change, but for outages and the base's streak.
  FailureRate earlier;
  /// Set where the test flakes with this signature, but not with this very error.
  std::optional<Difference> difference;
  /// The signatures of earlier failures with this very error: its flakes' or, if it has none, any.
  std::vector<std::string> seen_as;
  std::vector<RunInfo> flake_runs;

  Match base = Match::none;
  /// The base branch's latest runs in a row that failed it, and the newest few of them.
  std::uint32_t base_streak = 0;
  std::vector<RunInfo> base_runs;
  /// The test's flake rate does not explain that streak.
  bool base_broken = false;
  /// The base has had this error before the streak, often enough for the streak to be chance.
  bool base_by_chance = false;

  /// This change's failures of the test, this one included.
  std::uint32_t own_failures = 0;
  /// In the change's run before this one, it failed its first attempt and no other.
  bool failed_first_attempt_before = false;
  /// The test keeps failing, on this change or its base, beyond what its flake rate explains.
  bool persistent = false;
  /// The flaky tests that failed in this run, where chance would not give so many.
  std::uint32_t flakes_together = 0;
  /// The tests of its class or file that newly fail, where they are many.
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

/// Whose a failure is. The blame follows from the ground, so the two cannot disagree.
struct FailureVerdict {
  BlameGround ground = BlameGround::no_known_flake;
  /// By its ground: tests sharing the error, failures running on the base branch, this change's
  /// failures, flakes or new failures beside it, or the runs that there are to go by.
  std::uint32_t count = 0;
  /// The newest few runs that back it.
  std::vector<RunInfo> runs;
  /// The attempts that it rests on, on each side.
  FailureCount here;
  FailureCount on_base;
  /// It is no flake, but nothing shows whether the base fails it too.
  bool lacks_control = false;

  [[nodiscard]] Blame blame() const;
  /// It counts as new only because nothing says whose it is.
  [[nodiscard]] bool cannot_tell() const;
};

/// Which tests ran with a test.
enum class AttemptScope : std::uint8_t {
  /// The user's command, the first time.
  first,
  /// Only the tests that failed.
  alone,
  /// Also as many of the tests before it as take little time.
  neighbours,
  /// The whole command.
  context,
  /// The tests that passed, and that the change adds or edits.
  repeat,
  /// Also the few earlier tests after which it was seen to fail.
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
  /// Counts the launches on both sides.
  std::uint32_t round = 0;
  /// The runner drew new seeds and a new order, and did not repeat the first run's.
  bool reseeded = false;
  /// It was one of a pair, with an attempt on the other side.
  bool by_turns = false;
  /// We had waited for an outage to end.
  bool after_pause = false;
  /// The checkout was as it had been before the first run.
  bool same_start = true;
};

/// How far the base can serve as a control.
enum class Control : std::uint8_t {
  usable,
  /// It has not yet been seen to load its own copy of each changed file.
  unconfirmed,
  /// Its tests may have loaded the change's code, so a failure there excuses nothing.
  may_run_change,
  /// The change may have altered the job, the machine or the database that both sides use.
  other_surroundings,
  lacks_test,
  /// There is no base, or it cannot be run.
  missing,
  /// There is no change, so the tested code is the base.
  identical,
};

/// What running a test showed. It is empty where only reports were read.
struct Attempts {
  /// On the change, from the first run on; and on its base.
  std::vector<Attempt> log;
  std::vector<Attempt> on_base;
  Control control = Control::missing;
  /// For sentences, such as "main", and why it is no full control.
  std::string base_name;
  std::string control_problem;
  /// Why the checkout could not be put back to its start; or empty.
  std::string start_obstacle;
  /// The budget ended while the verdict needed more.
  bool out_of_budget = false;
  /// Where many tests failed with one error, the one whose tries stand for this one's.
  std::string leader;
  FailureVerdict leaders_verdict;
};

/// A test that failed, with the evidence. It stands alone, so that one job can show another's.
struct FailedTest {
  std::string test;
  std::string variant;
  std::string signature;
  std::string message;
  /// For a subtest, the id of its function.
  std::string function;
  /// It has no error of its own, and has the evidence of the worst of its failed subtests.
  bool through_subtests = false;
  HistoryEvidence history;
  Attempts attempts;
};

/// What is shown beside a failure. None of it enters the verdict.
struct FailureNotes {
  /// Relative to the repository's root; empty where the test was not found.
  std::string file;
  std::uint32_t line = 0;
  /// It is on the base branch's quarantine list.
  bool quarantined = false;
  /// Its flake rate as every table shows it, this run included; no executions where none does.
  FailureRate rate;
  /// The diagnosed cause of a known flake; may be empty.
  std::string cause;
  CauseBasis cause_basis = CauseBasis::unknown;
  /// For a shell, to see it fail.
  std::string command;
};

struct JudgedFailure : FailedTest {
  FailureVerdict verdict;
  /// The gate's answer; nothing where there is no gate.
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
  /// How many of them were chosen, and for how many rounds.
  std::size_t repeated = 0;
  std::uint32_t rounds = 0;
  /// The ids of those that pass only after other tests, and of those that fail from some run on.
  std::vector<std::string> need_other_tests;
  std::vector<std::string> cannot_be_repeated;
  /// Those that flaked, and were not shown to be worse than before the change.
  struct OldFlake {
    std::string test;
    FailureCount here;
    FailureCount on_base;
  };
  std::vector<OldFlake> flaky_before;
  std::string base_name;
};

}  // namespace flaky
