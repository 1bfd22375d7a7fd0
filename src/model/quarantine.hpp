#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/enum_names.hpp"
#include "model/findings.hpp"
#include "model/run.hpp"

/// Types shared by the code that plans the quarantine and the code that renders it.
namespace flaky::quarantine {

// Lets argument-dependent lookup find `name_of` for this namespace's enums.
using flaky::name_of;

inline constexpr std::string_view kListPath = ".github/flaky-quarantine.json";

enum class State : std::uint8_t {
  /// The test has no retry marker, so its outcomes are real.
  listed,
  /// A retry marker, ours or somebody's, may hide its failures.
  marked,
  /// Our marker was taken off, to see whether the test still flakes.
  trial,
};
constexpr auto names_of(State) { return std::array{"listed", "marked", "trial"}; }

/// How long a change that a maintainer turned down is not proposed again.
inline constexpr Days kRejectionLasts{30};

enum class Move : std::uint8_t {
  stay,
  add,
  /// The test flakes in more variants than its entry lists.
  widen,
  /// Our retry marker is removed, which starts a trial.
  unmark,
  /// The test flaked on trial, so the marker goes back.
  restore_marker,
  /// The entry is updated for a marker that somebody else added, changed or removed.
  record,
  release,
  /// The test was deleted, or renamed in a way that could not be followed.
  drop,
  /// The entry follows its test to a new id or file.
  rename,
};
constexpr auto names_of(Move) {
  return std::array{"stay",   "add",     "widen", "unmark", "remark",
                    "record", "release", "drop",  "rename"};
}

/// A flaky or broken test that is not added, or a change that is not proposed.
struct LeftOut {
  enum class Why : std::uint8_t { broken, excluded, turned_down, gone, being_edited, over_cap };
  Why why = Why::broken;
  std::string id;
  /// For `turned_down`.
  Timestamp until{};
};

enum class AlertKind : std::uint8_t { broken, new_error, stuck_marker, old };

struct NewError {
  std::string signature;
  std::vector<RunIndex> runs;
};

/// Whether retrying a test is likely to get it through.
struct RetryOutlook {
  enum class Answer : std::uint8_t { unknown, likely, unlikely };
  friend constexpr auto names_of(Answer) { return std::array{"unknown", "likely", "unlikely"}; }
  enum class Ground : std::uint8_t { none, experiment, past_retries, cause, passed_in_new_job };

  Answer answer = Answer::unknown;
  Ground ground = Ground::none;
  /// The runs in which the test was retried, and how many of them it then passed.
  std::uint32_t retried = 0;
  std::uint32_t rescued = 0;
  std::string cause;
};

/// A test's clean runs in a row, weighed against the rate at which it used to fail.
struct Streak {
  std::uint32_t clean_runs = 0;
  /// The old rate. With no `old_runs`, none was measured and a low one is assumed.
  std::uint32_t old_failures = 0;
  std::uint32_t old_runs = 0;
  /// The test flaked again after an earlier release, so its threshold is stricter.
  bool relapsed = false;

  [[nodiscard]] double old_rate() const;
  /// The probability of this streak if the test still fails at the old rate.
  [[nodiscard]] double chance() const;
  /// The highest `chance` that allows a release.
  [[nodiscard]] double bar() const;
  [[nodiscard]] std::uint32_t runs_needed() const;
  [[nodiscard]] bool convincing() const { return clean_runs >= runs_needed(); }
};

/// What a plan does with one test, and why.
struct TestStep {
  Move move = Move::stay;
  /// The test's id in the base branch's list, if that differs.
  std::string former_id;
  TestIndex test = kNoTest;
  /// The test's definition in the unedited source; empty if not found.
  std::string file;
  std::uint32_t line = 0;
  /// A phrase that says why the test gets no marker, or why it counts as gone.
  std::string reason;
  /// For `unmark`: the trial starts because the test was edited, not because it is due.
  bool source_changed = false;
  /// For `drop`: our marker could not be found, and may have followed the test to a new name.
  bool marker_lost = false;
  /// Copied from the open pull request, not decided again.
  bool carried = false;
  /// Set while no retry marker hides the test's real outcomes.
  std::optional<Streak> streak;
  /// For a `release` based on a fix check instead of a streak.
  std::optional<FixCheck> proof;
  /// For `restore_marker`: the runs in which it flaked.
  std::vector<RunIndex> flakes;
  /// For a test that keeps our marker: when its next trial without the marker is due.
  std::optional<Timestamp> trial_due;
};

/// Something about a quarantined test that a person should look at.
struct Alert {
  AlertKind kind = AlertKind::broken;
  std::string id;
  /// When the test was quarantined.
  std::optional<Timestamp> since;
  /// For `new_error`.
  NewError error;
};

/// One test of a plan. Members that `Entry` also has mean what they do there.
struct ReportedTest : TestStep {
  std::string id;
  State state = State::listed;
  std::optional<Timestamp> state_date;
  std::vector<std::string> variants;
  std::string owner;
  bool relapsed = false;
  /// The text of our marker. Absent where we placed none; empty where its record is damaged.
  std::optional<std::string> marker;

  /// A link to the test's definition; may be empty.
  std::string source_url;
  /// Its tracking issue.
  std::optional<std::int64_t> issue;

  /// Null for a healthy test.
  const Verdict* verdict = nullptr;
  /// The number of days that the verdict's cost covers.
  int cost_days = 0;
  /// The group that shares its error; null where there is none.
  const FailureGroup* group = nullptr;
  TestNotes notes;
  RetryOutlook retry;
};

/// All that is shown of a plan, or of a few of its tests. It points into the history and the
/// verdicts that the plan was made from.
struct Report {
  const History* history = nullptr;
  std::vector<ReportedTest> tests;
  /// Sorted by kind.
  std::vector<Alert> alerts;
  std::vector<LeftOut> left_out;
  std::vector<std::string> notes;
  bool edits_files = false;

  [[nodiscard]] std::vector<const ReportedTest*> with(Move move) const {
    std::vector<const ReportedTest*> found;
    for (const ReportedTest& test : tests) {
      if (test.move == move) found.push_back(&test);
    }
    return found;
  }
};

}  // namespace flaky::quarantine
