#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collect/settings.hpp"
#include "github/actions_store.hpp"
#include "github/client.hpp"
#include "github/event.hpp"
#include "github/runner_files.hpp"
#include "github/session.hpp"
#include "judge/gate.hpp"
#include "judge/policy.hpp"
#include "llm/chat.hpp"
#include "pipeline/pipeline.hpp"
#include "settings/option_keys.hpp"
#include "settings/options.hpp"
#include "settings/publishing_options.hpp"
#include "source/changed_lines.hpp"
#include "source/source_tree.hpp"
#include "support/environment.hpp"
#include "support/text.hpp"

namespace flaky::action {

/// From the runner's `INPUT_*` variables. An empty one counts as not given.
Options read_action_inputs(const Environment& environment);

/// What every part of one workflow step works with.
struct Step {
  /// Checks every input, and only then asks for the settings and what the event left out.
  explicit Step(const Context& outside);

  [[nodiscard]] github::Client& client() const { return *session.client; }
  /// A scheduled or manual run of the default branch.
  [[nodiscard]] bool is_weekly() const { return event.scheduled(); }
  /// Whether this step is to keep the quarantine pull request.
  [[nodiscard]] bool keeps_quarantine() const;

  [[nodiscard]] bool runs_tests() const { return inputs.given(opt::kCommand); }
  /// 0 where the runner does not tell.
  [[nodiscard]] std::int64_t job_id() const {
    return parse_integer(inputs[opt::kJobId]).value_or(0);
  }
  /// The subject, in this leg.
  [[nodiscard]] RunInfo own_run() const;

  [[nodiscard]] github::ActionsStore run_store() const;
  /// The branch that the subject is to be merged into, or else the default branch.
  [[nodiscard]] const std::string& base_branch() const {
    return event.base_branch.empty() ? event.default_branch : event.base_branch;
  }
  /// From the default branch where the base has been merged and deleted.
  [[nodiscard]] std::optional<std::string> read_base_file(std::string_view path) const;
  /// As `github::find_ancestors`, which is asked until it has answered.
  const std::vector<std::string>& ancestors();
  /// Throws an `Error` where what the subject changes cannot be told in full.
  [[nodiscard]] source::ChangedFiles read_changes();

  /// Makes a path relative where it starts with the workspace.
  [[nodiscard]] std::string from_workspace(std::string_view path) const;

  const Context& context;
  Options inputs;
  github::Event event;
  judge::Policy policy;
  judge::FailOn fail_on = judge::FailOn::never;
  judge::TestOutcome test_outcome;
  collect::Leg leg;
  collect::Settings collecting;
  QuarantineSettings quarantining;
  github::Session session;
  source::LocalTree checkout;
  github::RunnerFiles files;
  /// Null unless the input `llm-model` is set.
  std::unique_ptr<llm::Session> model;
  /// Of the event.
  std::vector<Warning> warnings;

  /// The step has its own results, rather than those of the run's artifacts.
  bool reports_on_disk = false;
  /// Another leg of this job has the turn to act on the whole history.
  bool anothers_turn = false;
  /// As in `JobCall`.
  std::string caller;
  /// Its only purpose was the quarantine pull request, and that was not kept up.
  bool failed = false;

 private:
  /// Those that the settings file may give too.
  void read_inputs();
  /// Gives the inputs what they lack from the base branch's settings file, in one request.
  void read_base_settings();

  std::optional<std::vector<std::string>> ancestors_;
};

/// The input `command`, as a `run:` step of this job would start it.
struct StepCommand {
  std::vector<std::string> words;
  /// From the workspace; empty for the workspace itself.
  std::string folder;
};

/// Throws a `UsageError` for a shell or a folder that cannot be used.
StepCommand read_command(Step& step);

// The three interfaces of the pipeline, on GitHub. Each keeps the reference.
std::unique_ptr<pipeline::ChangeSource> github_change(Step& step);
std::unique_ptr<pipeline::HistoryStore> artifact_history(Step& step);
std::unique_ptr<pipeline::Publisher> github_publisher(Step& step);

// Parts of the publisher. A problem with GitHub is added to the findings as a warning.

/// Adds a model's causes and fixes, and the risky tests that a pull request adds, where the inputs
/// ask for them. `earlier_fix` is as in `AdviceRequest`.
void advise_step(Step& step, Findings& findings,
                 const std::function<std::string(TestIndex)>& earlier_fix);
/// In the weekly job, puts the digest in the outputs and posts it. Returns it as Markdown for the
/// summary; empty where nothing has changed.
std::string publish_digest(const Step& step, pipeline::Result& result);

}  // namespace flaky::action
