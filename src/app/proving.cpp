#include "app/proving.hpp"

#include <random>

#include "app/common_options.hpp"
#include "app/identities.hpp"
#include "app/option_keys.hpp"
#include "execute/recording.hpp"
#include "quarantine/list.hpp"
#include "render/attempts.hpp"
#include "render/objections.hpp"
#include "reports/run_folder.hpp"
#include "source/statements.hpp"
#include "support/or_warn.hpp"

namespace flaky::app {

OptionList proof_options() {
  return {
      {opt::kBudget, "TIME", "",
       "The most time to spend beyond the first run, as in 40s or 5m. By default twice the first "
       "run's time, and at least 5m."},
      {opt::kMaxFailures, "N", "",
       "With more failures, run none again. By default 1% of the tests, and at least 20."},
      {opt::kRepeats, "N", "20", "How often to repeat the tests that the change adds or edits."},
      {opt::kRunner, "NAME", "", "The test runner, where the command does not show it.",
       execute::runner_names()},
      {opt::kRetryCommand, "TEMPLATE", "",
       "For another runner, a shell command that runs only {tests}, {names}, {classes}, {files} or "
       "a {pattern}; see docs/running.md."},
      {.name = opt::kPassEnv,
       .value = "NAME",
       .help = "Let the tests have GITHUB_TOKEN, GH_TOKEN or OPENAI_API_KEY.",
       .repeatable = true}};
}

execute::SessionSettings read_session_settings(const Options& options, const Context& context,
                                               execute::Words command,
                                               const std::filesystem::path& folder) {
  execute::RunnerChoice runner{options[opt::kRunner], options[opt::kReports],
                               options[opt::kRetryCommand]};
  // The file speaks for every command of the repository, and a recognised one is better left so.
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
          .limits = read_limits(options)};
}

execute::ProofSettings read_proof_settings(const Options& options) {
  execute::ProofSettings settings{.repeats = static_cast<std::uint32_t>(options[opt::kRepeats]),
                                  .seed = std::random_device{}()};
  if (options.given(opt::kBudget)) settings.budget = options[opt::kBudget];
  if (options.given(opt::kMaxFailures)) settings.max_failures = options[opt::kMaxFailures];
  return settings;
}

ProvedRun prove_run(execute::Session& session, execute::Round first,
                    execute::ProofSettings settings, const History& past,
                    const Assessment& assessment, const execute::Change& change,
                    const std::string& shard) {
  judge::Policy policy = assessment.policy;
  std::vector<Warning> shown_by_assess;
  or_warn(shown_by_assess, "", [&] {
    if (assessment.quarantine_list)
      policy.released = quarantine::parse_list(*assessment.quarantine_list).release_dates();
  });
  source::TestPlaces places{assessment.tree, assessment.tests_root};
  std::optional<History> settled;
  if (history::may_know_by_other_ids(past, first.recorded))
    settled = history::seen_from(first.recorded, past, {default_branch_of(past, policy)});
  execute::KnownBackground background{settled ? *settled : past, policy, change, places};
  if (first.has_failure() && shard.empty() && background.lacks_usual_tests(first))
    first.unfinished = true;
  settings.can_select = session.driver().can_select();
  source::add_statements(first.recorded, *assessment.tree);
  const auto run_again = [&](const execute::Request& request) {
    execute::Round round = session.run(request);
    source::add_statements(round.recorded, *assessment.tree);
    return round;
  };
  execute::Proof proof = execute::prove(std::move(first), run_again, background, settings);
  return {.run = execute::record(proof, change.run, shard),
          .reruns = {std::move(proof.failures), std::move(proof.runner)},
          .notices = render::sentences(proof.repeats)};
}

void write_proved_run(const ProvedRun& proved, const std::filesystem::path& folder) {
  for (const char* name : {"run.json", "junit.xml"}) std::filesystem::remove(folder / name);
  if (proved.run.runs.empty()) return;
  const auto& fault = proved.reruns.runner.fault;
  reports::write_run_folder(
      folder, proved.run, proved.reruns.failures,
      render::describe(fault ? Objection{*fault} : Objection{objection::NeverRanToTheEnd{}}));
}

}  // namespace flaky::app
