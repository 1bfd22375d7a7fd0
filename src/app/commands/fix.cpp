#include "app/commands.hpp"
#include "app/shell_experiment.hpp"
#include "experiment/repair.hpp"
#include "render/culprits.hpp"
#include "settings/model_options.hpp"
#include "settings/option_keys.hpp"
#include "support/json.hpp"
#include "support/log.hpp"

namespace flaky::app {
namespace {

ExitCode run_fix(const Options& options, const Context& context) {
  const auto model = open_model(options, context);
  ShellExperiment shell{options, context, experiment::kVerifyBudget, 2 * experiment::kSearchRounds};
  // What a test leaves for itself is patched first. Proving that patch finds any other polluters.
  const Reproduction found =
      shell
          .reproduce(shell.assess_with({}, shell.results().experiments()),
                     {.names_state = false, .prefers_other_polluters = false, .may_be_known = true})
          .best;
  experiment::Repaired repaired{
      {.reproduction = found,
       .problem = "It could not be made to fail; `reproduce` tells what was tried."}};
  if (found.confirmed) repaired = experiment::repair(shell.checkout(), found, model.get());
  for (const std::string& problem : model ? model->finish() : std::vector<std::string>{})
    log::warn(problem);
  const ExitCode status =
      shell.exit_with(repaired.repair.is_proved() ? ExitCode::ok : ExitCode::gate_failed);

  shell.put_the_checkout_back();
  const bool applies = options[opt::kApply] && status == ExitCode::ok;
  if (applies) shell.tree.apply(repaired.edits);
  context.out << (options[opt::kFormat] == Format::json
                      ? pretty_json(render::repair_json(repaired.repair))
                      : "\n" + render::console_repair(repaired.repair, applies, {context.colour}));
  return status;
}

}  // namespace

Command fix_command() {
  return {.name = "fix",
          .operands = "TEST",
          .summary = "repair a flaky test, and prove the repair",
          .min_operands = 1,
          .max_operands = 1,
          .takes_command = true,
          .yields_to_a_path = true,
          .options = concat(
              {{{opt::kApply, "", "false", "Apply the proved patch to your files."}},
               experiment_options("By default 60 times the first run's time, and at least 30m."),
               model_command_options()}),
          .run = run_fix};
}

}  // namespace flaky::app
