#include "settings/running_options.hpp"

#include <random>

#include "pipeline/ci_service.hpp"
#include "pipeline/local_history.hpp"
#include "settings/judging_options.hpp"
#include "settings/option_keys.hpp"
#include "source/source_tree.hpp"

namespace flaky {

OptionList runner_options() {
  return {
      {opt::kRunner, "NAME", "", "The test runner, where the command does not show it.",
       execute::runner_names()},
      {opt::kRetryCommand, "TEMPLATE", "",
       "For another runner, a shell command that runs only {tests}, {names}, {classes}, {files} or "
       "a {pattern}; see docs/running.md."},
      {opt::kReset, "COMMAND", "",
       "A shell command that restores state outside the checkout, such as a database, before each "
       "re-run."},
      {opt::kSetup, "COMMAND", "",
       "A shell command that installs or builds, in the checkout of another commit."},
      {.name = opt::kPassEnv,
       .value = "NAME",
       .help = "Let the tests have a variable that is withheld, such as GITHUB_TOKEN.",
       .repeatable = true}};
}

OptionList proof_options() {
  return concat(
      {{{opt::kBudget, "TIME", "",
         "The most time to spend beyond the first run, as in 40s or 5m. By default enough for four "
         "whole runs, and at least 5m."},
        {opt::kMaxFailures, "N", "",
         "If more tests fail than this, run none again. Tests that share an error count as one."},
        {opt::kRepeats, "N", "20", "How often to repeat the tests that the change adds or edits."}},
       runner_options()});
}

Option reports_option() {
  return {.name = opt::kReports,
          .value = "GLOB",
          .help = "Where a command that is not recognised writes its reports.",
          .repeatable = true};
}

OptionList results_options() {
  return {{opt::kVariant, "NAME", "", "This job's place in a matrix, such as its system."},
          {opt::kOutputDir, "DIR", std::string{pipeline::kResultsFolder},
           "The folder for the results."}};
}

execute::SessionSettings read_session_settings(const Options& options, const Context& context,
                                               execute::Words command, const fs::path& folder) {
  execute::RunnerChoice runner{options[opt::kRunner], options[opt::kReports],
                               options[opt::kRetryCommand]};
  // The settings file covers all of the repository's commands, so ignore its runner settings for a
  // command that we recognise.
  const bool is_described = options.from_file(opt::kRunner) || options.from_file(opt::kReports) ||
                            options.from_file(opt::kRetryCommand);
  if (is_described && execute::shows_its_runner(command, folder, context.environment)) {
    if (options.from_file(opt::kRunner)) runner.runner.clear();
    if (options.from_file(opt::kReports)) runner.reports.clear();
    if (options.from_file(opt::kRetryCommand)) runner.retry_command.clear();
  }
  return {.command = std::move(command),
          .runner = std::move(runner),
          .folder = folder,
          .environment = context.environment,
          .passed_on = options[opt::kPassEnv],
          .limits = read_limits(options),
          .labels = {options[opt::kVariant]},
          .root = source::LocalTree{folder}.repository_root(),
          .results = options[opt::kOutputDir],
          .in_ci = pipeline::is_in_ci(context.environment),
          .reset = options[opt::kReset],
          .setup = options[opt::kSetup]};
}

proof::Settings read_proof_settings(const Options& options) {
  proof::Settings settings{.repeats = static_cast<std::uint32_t>(options[opt::kRepeats]),
                           .seed = std::random_device{}()};
  if (options.given(opt::kBudget)) settings.budget = options[opt::kBudget];
  if (options.given(opt::kMaxFailures)) settings.max_failures = options[opt::kMaxFailures];
  return settings;
}

}  // namespace flaky
