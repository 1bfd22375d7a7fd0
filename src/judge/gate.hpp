#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/findings.hpp"

namespace flaky::judge {

enum class FailOn : std::uint8_t { never, new_failures, unquarantined };

/// The test step's own outcome.
enum class TestOutcome : std::uint8_t { unknown, success, failure, cancelled, skipped };

/// What a quarantine entry excuses. No variants means all; no signatures means those that the
/// history knows the test to flake with.
struct Excuse {
  std::vector<std::string> variants;
  std::vector<std::string> signatures;
};

struct GateRules {
  FailOn fail_on = FailOn::never;
  /// Only a pull request or a merge group may lean on a broken base.
  bool base_excuses = false;
  /// By test id.
  std::map<std::string, Excuse, std::less<>> quarantined;
  /// What could not be read but is needed to excuse a failure, one sentence each.
  std::vector<std::string> blind_spots;
};

/// Every doubt of the triage is an objection, and so is every failure that nothing excuses.
GateResult decide_gate(const Triage& triage, const GateRules& rules);

}  // namespace flaky::judge
