#pragma once

#include <string>
#include <vector>

#include "judge/policy.hpp"
#include "model/findings.hpp"
#include "quarantine/plan.hpp"

namespace flaky::publish {

struct QuarantineSettings {
  quarantine::Rules rules;
  std::string tests_root;
  std::vector<std::string> labels;
  /// Users, and teams as `org/team`.
  std::vector<std::string> reviewers;
  bool issues = false;
};

struct QuarantineJob {
  const Findings& findings;
  /// The one that `findings` were judged by.
  judge::Policy policy;
  QuarantineSettings settings;
  /// False where runs may be missing. Then nothing is released, withdrawn or closed.
  bool history_complete = true;
  Timestamp now{};
};

/// With nothing remembered and nothing pending.
quarantine::PlanInputs plan_inputs_of(const QuarantineJob& job);

}  // namespace flaky::publish
