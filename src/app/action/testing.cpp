#include "app/action/testing.hpp"

#include <fmt/format.h>

#include "app/action/place.hpp"
#include "app/experiments/fix_checking.hpp"
#include "app/option_keys.hpp"
#include "execute/shell_words.hpp"
#include "support/or_warn.hpp"

namespace flaky::app {

OptionList command_inputs() {
  return concat(
      {{{opt::kCommand, "SCRIPT", "",
         "Your test command. With it, this step runs the tests, runs failures again, and "
         "fails on new ones."},
        {opt::kWorkingDirectory, "DIR", "", "Where the command starts, in the workspace."}},
       proof_options()});
}

TestedStep test_step(Step& step, collect::Collector& collector, const Assessment& assessment,
                     std::vector<Warning>& warnings) {
  constexpr Seconds kWeeklyBudget = std::chrono::minutes{30};
  const execute::ProofSettings proving = read_proof_settings(step.inputs);
  execute::SessionSettings settings = read_session_settings(
      step.inputs, step.context, execute::command_of_script(step.inputs[opt::kCommand]),
      step.event.workspace / step.inputs[opt::kWorkingDirectory]);
  if (!std::filesystem::is_directory(settings.folder)) {
    throw UsageError{fmt::format("The input 'working-directory' is '{}', which is no folder.",
                                 step.inputs[opt::kWorkingDirectory])};
  }
  settings.checkout = step.collecting.checkout;
  settings.labels = {step.leg.variant, step.event.job};
  for (std::string& pattern : settings.runner.reports) pattern = step.from_workspace(pattern);
  // Our own inputs may hold secrets, and would mislead an action that the tests start.
  std::erase_if(settings.environment.variables,
                [](const auto& variable) { return variable.first.starts_with("INPUT_"); });
  execute::Session session{std::move(settings)};
  execute::PastedCommands commands{execute::arguments_for(session.settings())};
  if (step.inputs.given(opt::kWorkingDirectory))
    commands.prefix = execute::shell_line({"cd", step.inputs[opt::kWorkingDirectory]}) + " && ";
  execute::Round first = session.run({});

  execute::Change change{.run = step.own_run(), .base_branch = step.event.base_branch};
  const bool changes_read = or_warn(warnings, "Cannot tell which tests this change edits.",
                                    [&] { change.files = step.read_changes(); });
  const History past = collector.past_of(first.recorded);
  const bool has_trouble = std::ranges::any_of(
      first.recorded.runs, [](const Run& run) { return !run.incidents.empty(); });
  const bool base_known = !has_trouble || read_ancestors(step, change.ancestors, warnings);
  const bool is_weekly = step.keeps_quarantine() && step.is_weekly();
  execute::Round for_experiments = is_weekly ? first : execute::Round{};
  ProvedRun proved =
      prove_run(session, std::move(first), proving, past, assessment, change, step.leg.shard);
  if (is_weekly && !proved.run.runs.empty() && proved.budget_left > Seconds{}) {
    // The settings' budget is for a change's run.
    const bool has_budget = step.inputs.given(opt::kBudget) && !step.inputs.from_file(opt::kBudget);
    CheckoutLab checkout{session, std::move(for_experiments),
                         has_budget ? proved.budget_left : kWeeklyBudget, step.checkout,
                         assessment.tests_root};
    checkout.command_prefix = commands.prefix;
    or_warn(warnings, "The flaky tests were not all tried.",
            [&] { experiment_weekly(checkout, past, assessment, proved.run.runs.front()); });
  }
  write_proved_run(proved, step.files.path_for("run"));
  return {std::move(proved), !changes_read, !base_known, session.signal(), std::move(commands)};
}

}  // namespace flaky::app
