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
  /// Validates every input before asking GitHub for the settings and the rest of the event.
  explicit Step(const Context& outside);

  [[nodiscard]] github::Client& client() const { return *session.client; }
  /// A scheduled or manual run of the default branch.
  [[nodiscard]] bool is_weekly() const { return event.scheduled(); }
  /// Whether this step maintains the quarantine pull request.
  [[nodiscard]] bool keeps_quarantine() const;

  [[nodiscard]] bool runs_tests() const { return inputs.given(opt::kCommand); }
  /// 0 if the runner does not provide it.
  [[nodiscard]] std::int64_t job_id() const {
    return parse_integer(inputs[opt::kJobId]).value_or(0);
  }
  /// The run being judged, with this leg's variant.
  [[nodiscard]] RunInfo own_run() const;

  [[nodiscard]] github::ActionsStore run_store() const;
  /// The branch that the subject is to be merged into, or else the default branch.
  [[nodiscard]] const std::string& base_branch() const {
    return event.base_branch.empty() ? event.default_branch : event.base_branch;
  }
  /// Falls back to the default branch if the base branch was merged and deleted.
  [[nodiscard]] std::optional<std::string> read_base_file(std::string_view path) const;
  /// Caches the first successful result of `github::find_ancestors`.
  const std::vector<std::string>& ancestors();
  /// Throws an `Error` if the full list of changed files is not available.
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
  /// Warnings from looking up the event.
  std::vector<Warning> warnings;

  /// The step has its own results, rather than those of the run's artifacts.
  bool reports_on_disk = false;
  /// Another leg of this job does the work that needs the whole history.
  bool is_another_legs_turn = false;
  /// As in `JobCall`.
  std::string caller;
  /// The step's only job was to update the quarantine pull request, and that failed.
  bool failed = false;

 private:
  /// Reads the inputs that the settings file can also set.
  void read_inputs();
  /// Fills in missing inputs from the base branch's settings file, in one request.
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

// The pipeline's three interfaces, for GitHub. `step` must outlive each.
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
