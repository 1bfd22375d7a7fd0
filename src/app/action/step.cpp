#include "app/action/step.hpp"

#include "app/action/inputs.hpp"
#include "app/assess.hpp"
#include "app/common_options.hpp"
#include "support/redact.hpp"

namespace flaky::app {
namespace {

judge::FailOn read_step_gate(const Options& inputs) {
  const judge::FailOn fail_on = read_fail_on(inputs);
  if (fail_on != judge::FailOn::never && read_test_outcome(inputs) == judge::TestOutcome::unknown) {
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
      event{read_event(context.environment, context.now)},
      policy{read_policy(inputs)},
      fail_on{read_step_gate(inputs)},
      test_outcome{read_test_outcome(inputs)},
      collecting{read_collect_settings(inputs)},
      quarantining{read_quarantine_settings(inputs)},
      session{
          connect_github(inputs, context,
                         {.api_url = event.api_url,
                          .repository = event.repository,
                          .token = inputs.given("token") ? inputs.text("token")
                                                         : context.environment.get("GITHUB_TOKEN"),
                          .dry_run = inputs.flag("dry-run")},
                         event.server_url)},
      checkout{event.workspace},
      files{context.environment, event.workspace,
            from_workspace(inputs.text("output-dir"), context.environment)},
      model{ModelSession::open(inputs, context)} {
  policy.now = context.now;
  for (const char* name : {"INPUT_TOKEN", "GITHUB_TOKEN", "INPUT_LLM-API-KEY", "OPENAI_API_KEY"}) {
    always_redact(context.environment.get(name));
  }
}

bool Step::keeps_quarantine() const {
  if (inputs.text("quarantine") == "auto") return event.trusted && event.name != "push";
  return inputs.text("quarantine") == "always" && !event.fork;
}

}  // namespace flaky::app
