#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/findings.hpp"
#include "model/quarantine.hpp"
#include "model/streak.hpp"

namespace flaky::quarantine {

/// One test of a plan. Members that `Item` or `Entry` also has mean what they do there.
struct ReportedTest {
  std::string id;
  /// The id that the base branch lists it under, where that is another.
  std::string former_id;
  Move move = Move::stay;
  State state = State::listed;
  std::optional<Timestamp> state_date;
  std::vector<std::string> variants;
  std::string owner;
  bool relapsed = false;
  /// The text of our marker. Absent where we placed none; empty where its record is damaged.
  std::optional<std::string> marker;

  std::string file;
  std::uint32_t line = 0;
  /// Where to read that line; may be empty.
  std::string source_url;
  /// Its tracking issue.
  std::optional<std::int64_t> issue;

  std::string reason;
  bool source_changed = false;
  bool marker_lost = false;
  bool carried = false;
  std::optional<Streak> streak;
  std::optional<FixCheck> proof;
  std::vector<RunIndex> flakes;
  std::optional<Timestamp> trial_due;

  TestIndex test = kNoTest;
  /// Null for a healthy test.
  const Verdict* verdict = nullptr;
  /// The days that its cost covers.
  int cost_days = 0;
  /// The group that shares its error; null where there is none.
  const FailureGroup* group = nullptr;
  TestNotes notes;
  RetryOutlook retry;
};

struct ReportedAlert {
  AlertKind kind = AlertKind::broken;
  std::string id;
  /// When the test was quarantined.
  std::optional<Timestamp> since;
  /// For `new_error`.
  NewError error;
};

/// All that is shown of a plan, or of a few of its tests. It points into the history and the
/// verdicts that the plan was made from.
struct Report {
  const History* history = nullptr;
  std::vector<ReportedTest> tests;
  /// Sorted by kind.
  std::vector<ReportedAlert> alerts;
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
