#pragma once

#include <optional>
#include <vector>

#include "judge/subject.hpp"

namespace flaky::judge {

/// The runs that can show that a failure is the base's. Keeps the references.
class BaseRuns {
 public:
  BaseRuns(const Records& records, const Subject& subject)
      : records_{records}, subject_{subject}, slots_{base_slots(records, subject)} {}

  /// As `base_slots`.
  [[nodiscard]] const std::vector<Slot>& slots() const { return slots_; }
  /// Those that still speak for the test. None do once the base has skipped or removed it, and a
  /// test that the change edits must have been in the newest.
  [[nodiscard]] std::vector<Slot> slots_for(const Record& record, TestIndex test,
                                            bool is_edited) const;

 private:
  /// Whether the subject's job ran all its tests there.
  [[nodiscard]] bool is_whole(const RunInfo& run) const;

  const Records& records_;
  const Subject& subject_;
  std::vector<Slot> slots_;
  mutable std::optional<std::vector<RunInfo>> whole_runs_;
};

}  // namespace flaky::judge
