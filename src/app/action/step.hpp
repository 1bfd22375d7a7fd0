#pragma once

#include <string>
#include <vector>

#include "app/action/event.hpp"
#include "app/action/runner_files.hpp"
#include "app/collect/collect.hpp"
#include "app/command.hpp"
#include "app/github_session.hpp"
#include "app/model_options.hpp"
#include "app/quarantine/job.hpp"
#include "judge/gate.hpp"
#include "judge/policy.hpp"
#include "source/local_tree.hpp"

namespace flaky::app {

/// What every part of one workflow step works with.
struct Step {
  /// Checks every input before the first request.
  explicit Step(const Context& outside);

  [[nodiscard]] github::Client& client() const { return *session.client; }
  /// Whether this step is to keep the quarantine pull request.
  [[nodiscard]] bool keeps_quarantine() const;

  const Context& context;
  Options inputs;
  Event event;
  judge::Policy policy;
  judge::FailOn fail_on;
  judge::TestOutcome test_outcome;
  CollectSettings collecting;
  QuarantineSettings quarantining;
  GitHubSession session;
  source::LocalTree checkout;
  RunnerFiles files;
  /// Null unless the input `llm-model` is set.
  std::unique_ptr<ModelSession> model;
};

/// What a step has learnt.
struct Verdicts {
  Findings findings;
  /// The step found reports in its workspace, or failing that among the run's artifacts.
  bool reports_on_disk = false;
  bool has_reports = false;
  bool history_read = true;
  bool history_partial = false;
  /// Members for the JSON report besides the findings.
  json::object more_json;
};

}  // namespace flaky::app
