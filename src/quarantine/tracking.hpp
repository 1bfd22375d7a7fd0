#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "quarantine/plan.hpp"

namespace flaky::quarantine {

/// A tracking issue of ours, as it was found.
struct KnownIssue {
  std::int64_t number = 0;
  /// Absent while it is open.
  std::optional<Timestamp> closed_at;
  /// A person closed it as not planned, or as a duplicate.
  bool dismissed = false;
  HiddenState hidden;
};

struct IssueStep {
  enum class Action : std::uint8_t { create, update, reopen, close };
  Action action = Action::create;
  /// Its number is 0 for an issue yet to be made.
  KnownIssue issue;
  /// Its tests that are quarantined, or proposed to be.
  std::vector<const Item*> items;
};

/// One issue for each test, or for each group that shares an error. `issues` go oldest first.
std::vector<IssueStep> plan_issues(const Plan& plan, const Evidence& evidence,
                                   const std::vector<KnownIssue>& issues, bool history_complete);

}  // namespace flaky::quarantine
