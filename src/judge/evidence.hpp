#pragma once

#include <cstdint>
#include <set>

#include "judge/records.hpp"

namespace flaky::judge {

/// One test's record, weighed.
struct Evidence {
  Status status = Status::healthy;
  /// With a finding for each trouble.
  Record record;
  /// Where it ran, less provoked runs and those whose failures are explained.
  /// Set wherever it has a flake.
  SlotSet fair_runs;
  /// On how many unrelated changes its commonest recurring error came.
  std::uint32_t unrelated_changes = 0;
  /// Errors that it is held to flake with, on too little ground to excuse a failure.
  std::set<SignatureIndex> unproven;

  /// Over the lanes where it flaked from `since` on, or over those of one variant.
  [[nodiscard]] FailureRate flake_rate(const RunTable& runs, Timestamp since = Timestamp::min(),
                                       const std::string* variant = nullptr) const;
};

/// Decides what each failure was, and from that the test's status. See docs/verdicts.md.
Evidence weigh_evidence(Record record, const RunTable& runs, Rule rule, int min_flips);

/// Whether a test that flakes at `rate` would very rarely fail `streak` times running.
bool is_breakage(std::uint32_t streak, double rate);

}  // namespace flaky::judge
