#include "app/action/testing.hpp"

#include <fmt/format.h>

#include "app/action/place.hpp"
#include "app/option_keys.hpp"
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
  execute::Round first = session.run({});

  execute::Change change{.run = step.own_run(), .base_branch = step.event.base_branch};
  const bool changes_read = or_warn(warnings, "Cannot tell which tests this change edits.",
                                    [&] { change.files = step.read_changes(); });
  const History past = collector.past_of(first.recorded);
  const bool has_trouble = std::ranges::any_of(
      first.recorded.runs, [](const Run& run) { return !run.incidents.empty(); });
  const bool base_known = !has_trouble || read_ancestors(step, change.ancestors, warnings);
  ProvedRun proved =
      prove_run(session, std::move(first), proving, past, assessment, change, step.leg.shard);
  write_proved_run(proved, step.files.path_for("run"));
  return {std::move(proved), !changes_read, !base_known, session.signal()};
}

}  // namespace flaky::app
