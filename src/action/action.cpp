#include "action/action.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "action/step.hpp"
#include "execute/arguments.hpp"
#include "execute/session.hpp"
#include "judge/gate.hpp"
#include "pipeline/pipeline.hpp"
#include "pipeline/proving.hpp"
#include "reports/discovery.hpp"
#include "reports/inputs.hpp"
#include "settings/judging_options.hpp"
#include "settings/option_keys.hpp"
#include "settings/running_options.hpp"
#include "source/git.hpp"
#include "source/locate.hpp"
#include "support/error.hpp"
#include "support/filesystem.hpp"
#include "support/log.hpp"

namespace flaky::action {
namespace {

std::vector<std::string> report_patterns(const Step& step) {
  std::vector<std::string> patterns = step.inputs[opt::kReports];
  for (std::string& pattern : patterns) pattern = step.from_workspace(pattern);
  return patterns;
}

/// Searches the workspace, and the runner's temporary folder if a pattern names it.
std::vector<fs::path> find_reports(const Step& step, std::vector<std::string> patterns) {
  auto paths = reports::expand_globs(step.event.workspace, patterns);
  const std::string temporary = step.context.environment.get("RUNNER_TEMP");
  std::erase_if(patterns, [&](const std::string& pattern) {
    return !pattern.starts_with(temporary + "/") && !pattern.starts_with("!" + temporary + "/") &&
           !pattern.starts_with("!**");
  });
  if (temporary.empty() || patterns.empty()) return paths;
  std::ranges::copy(reports::expand_globs(temporary, patterns), std::back_inserter(paths));
  std::ranges::sort(paths);
  paths.erase(std::ranges::unique(paths).begin(), paths.end());
  return paths;
}

reports::Reading read_workspace(Step& step) {
  const std::vector<std::string> patterns = report_patterns(step);
  const auto paths = patterns.empty() ? reports::find_usual_reports(step.event.workspace)
                                      : find_reports(step, patterns);
  reports::Reading reading =
      reports::read_run(paths,
                        {.info = step.own_run(),
                         .shard = step.leg.shard,
                         .step_succeeded = step.test_outcome == judge::TestOutcome::success,
                         .names_crashes = true,
                         .packages = {step.collecting.checkout.get()}},
                        step.collecting.limits);
  source::add_statements(reading.history, step.checkout);
  for (Warning& warning : reading.warnings) {
    warning.file = step.from_workspace(warning.file);
  }
  if (!patterns.empty() && reading.history.runs.empty()) {
    reading.warnings.push_back({.message = "No report matches the input 'reports'."});
  }
  return reading;
}

/// Returns the patterns without wildcards that match nothing.
std::vector<std::string> missing_reports(const Step& step) {
  std::vector<std::string> patterns = report_patterns(step);
  std::erase_if(patterns, [&](const std::string& pattern) {
    return pattern.find_first_of("*?[{!") != std::string::npos ||
           !find_reports(step, {pattern}).empty();
  });
  return patterns;
}

pipeline::TestRun tests_of(Step& step) {
  const auto [command, folder] = read_command(step);
  execute::SessionSettings settings =
      read_session_settings(step.inputs, step.context, command, step.event.workspace / folder);
  settings.results = step.files.path_for("");
  if (!source::Git{settings.folder, {}}.has_folder()) settings.root = step.event.workspace;
  settings.checkout = step.collecting.checkout;
  settings.labels = {step.leg.variant, step.event.job};
  for (std::string& pattern : settings.runner.reports) pattern = step.from_workspace(pattern);
  // Our own inputs may hold secrets, and would mislead an action that the tests start.
  std::erase_if(settings.environment.variables,
                [](const auto& variable) { return variable.first.starts_with("INPUT_"); });
  return {
      .session = std::move(settings),
      .proof = read_proof_settings(step.inputs),
      .info = step.own_run(),
      .shard = step.leg.shard,
      .run_folder = step.files.path_for("run"),
      .command_prefix = folder.empty() ? "" : execute::shell_line({"cd", folder}) + " && ",
      .is_weekly = step.keeps_quarantine() && step.is_weekly(),
      .has_own_budget = step.inputs.given(opt::kBudget) && !step.inputs.from_file(opt::kBudget)};
}

pipeline::Job job_of(Step& step) {
  constexpr std::size_t kMostDiagnosed = 250;
  pipeline::Job job = read_job(step.inputs, step.checkout);
  job.project.policy = step.policy;
  job.project.most_diagnosed = kMostDiagnosed;
  job.fail_on = step.fail_on;
  job.may_lack_reports = step.keeps_quarantine();
  job.messages.add({step.warnings, step.inputs.settings.notices});
  reports::Reading own = step.runs_tests() ? reports::Reading{} : read_workspace(step);
  job.messages.add({std::move(own.warnings)});
  const bool has_reports = !own.history.runs.empty();
  step.reports_on_disk = step.runs_tests() || has_reports;
  job.current = {.runs = std::move(own.history),
                 .observed = {.test_outcome = step.test_outcome,
                              .unreadable_reports = own.unreadable,
                              .missing_reports =
                                  has_reports ? missing_reports(step) : std::vector<std::string>{},
                              .one_shard = step.reports_on_disk && !step.leg.shard.empty()},
                 .all_variants = !step.reports_on_disk && step.leg.variant.empty(),
                 .trusted = !step.event.fork,
                 .base_branch = step.event.base_branch};
  if (step.runs_tests()) job.tests = tests_of(step);
  return job;
}

}  // namespace

ExitCode run_step(const Context& context) {
  if (!context.environment.get("GITHUB_EVENT_NAME").empty()) log::use_workflow_commands();
  Step step{context};
  pipeline::Job job = job_of(step);
  const ExitCode status = exit_status(pipeline::run_pipeline(
      std::move(job), *github_change(step), *artifact_history(step), *github_publisher(step)));
  return status == ExitCode::ok && step.failed ? ExitCode::failed : status;
}

}  // namespace flaky::action
