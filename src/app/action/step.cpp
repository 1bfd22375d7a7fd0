#include "app/action/step.hpp"

#include "app/action/inputs.hpp"
#include "app/assess.hpp"
#include "app/collect_options.hpp"
#include "app/common_options.hpp"
#include "app/option_keys.hpp"
#include "collect/single_file.hpp"
#include "github/event_changes.hpp"
#include "github/git_data.hpp"
#include "support/redact.hpp"

namespace flaky::app {
namespace {

judge::FailOn read_step_gate(const Options& inputs) {
  const judge::FailOn fail_on = inputs[opt::kFailOn];
  if (inputs.given(opt::kCommand))
    return inputs.given(opt::kFailOn) ? fail_on : judge::FailOn::new_failures;
  if (fail_on != judge::FailOn::never && inputs[opt::kTestOutcome] == judge::TestOutcome::unknown) {
    throw UsageError{
        "The input 'fail-on' needs 'test-outcome', or a test step that crashed could pass. Give "
        "the test step `id: tests`, and this one `test-outcome: ${{ steps.tests.outcome }}`."};
  }
  return fail_on;
}

}  // namespace

Step::Step(const Context& outside)
    : context{outside},
      inputs{read_action_inputs(context.environment)},
      event{github::read_event(context.environment, context.now)},
      policy{read_policy(inputs)},
      fail_on{read_step_gate(inputs)},
      test_outcome{inputs[opt::kTestOutcome]},
      leg{read_leg(inputs)},
      collecting{read_collect_settings(inputs)},
      quarantining{read_quarantine_settings(inputs)},
      session{connect_github(
          inputs, context,
          {.api_url = event.api_url,
           .repository = event.repository,
           .token = inputs.given(opt::kToken) ? inputs[opt::kToken]
                                              : context.environment.get("GITHUB_TOKEN"),
           .dry_run = inputs[opt::kDryRun]},
          event.server_url)},
      checkout{event.workspace},
      files{context.environment, event.workspace, from_workspace(inputs[opt::kOutputDir])},
      model{open_model(inputs, context)} {
  policy.now = context.now;
  for (const char* name : {"INPUT_TOKEN", "GITHUB_TOKEN", "INPUT_LLM-API-KEY", "OPENAI_API_KEY"}) {
    always_redact(context.environment.get(name));
  }
}

bool Step::keeps_quarantine() const {
  if (inputs[opt::kQuarantine] == When::automatic) return event.trusted && event.name != "push";
  return inputs[opt::kQuarantine] == When::always && !event.fork;
}

RunInfo Step::own_run() const {
  RunInfo run = event.subject;
  run.variant = leg.variant;
  return run;
}

void Step::complete_event() { github::complete_event(event, client()); }

github::ActionsStore Step::run_store() const {
  return session.run_store(event.default_branch,
                           github::UploadService::find(client(), context.environment, context.now));
}

std::optional<std::string> Step::read_base_file(std::string_view path) const {
  return github::read_file_at(client(), path,
                              event.base_branch.empty() ? event.default_branch : event.base_branch);
}

source::ChangedFiles Step::read_changes() {
  return github::read_changes(client(), event, checkout);
}

std::string Step::from_workspace(std::string_view path) const {
  return github::from_workspace(path, context.environment);
}

}  // namespace flaky::app
