#include "app/proving.hpp"

#include <algorithm>
#include <random>

#include "app/common_options.hpp"
#include "app/experiments/fix_checking.hpp"
#include "app/experiments/results.hpp"
#include "app/identities.hpp"
#include "app/option_keys.hpp"
#include "app/read_history.hpp"
#include "execute/recording.hpp"
#include "execute/shell_words.hpp"
#include "quarantine/list.hpp"
#include "render/attempts.hpp"
#include "render/objections.hpp"
#include "reports/run_folder.hpp"
#include "source/statements.hpp"
#include "support/files.hpp"
#include "support/or_warn.hpp"
#include "support/redact.hpp"

namespace flaky::app {
namespace {

/// A test that has just failed needs no further runs to show that it is not fixed.
void note_failed_attempts(const std::vector<BlamedFailure>& failures,
                          std::vector<FixCheck>& checks) {
  for (FixCheck& check : checks) {
    const auto failure = std::ranges::find(failures, check.test, &BlamedFailure::test);
    if (failure == failures.end()) continue;
    const auto failed = std::ranges::find(failure->attempts, false, &Attempt::passed);
    check.count = {1, static_cast<std::uint32_t>(failed - failure->attempts.begin()) + 1};
    check.message = failure->message;
  }
}

/// The user's own command for each of the first few failures alone, by id.
std::map<std::string, std::string> commands_for_failures(const execute::Round& round,
                                                         execute::Driver& driver) {
  constexpr std::size_t kMostShown = 50;
  std::map<std::string, std::string> commands;
  for (const execute::TestResult& result : round.results) {
    if (result.outcome != Outcome::failed || commands.size() == kMostShown) continue;
    commands[result.id] = redact(execute::shell_line(
        driver.plain_command({.kind = execute::Request::Kind::selected, .tests = {&result}})));
  }
  return commands;
}

}  // namespace

OptionList runner_options() {
  return {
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

OptionList proof_options() {
  return concat(
      {{{opt::kBudget, "TIME", "",
         "The most time to spend beyond the first run, as in 40s or 5m. By default twice the first "
         "run's time, and at least 5m."},
        {opt::kMaxFailures, "N", "",
         "With more failures, run none again. By default 1% of the tests, and at least 20."},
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
          {opt::kOutputDir, "DIR", std::string{kResultsFolder}, "The folder for the results."}};
}

std::filesystem::path make_results_folder(const Options& options) {
  std::filesystem::path folder = options[opt::kOutputDir];
  if (std::filesystem::create_directories(folder)) write_file(folder / ".gitignore", "*\n");
  for (const std::string& input : options[opt::kHistory]) {
    if (!std::filesystem::exists(input) && !options.from_file(opt::kHistory))
      throw Error{"Input not found: " + input};
  }
  return folder;
}

reports::Reading read_earlier_runs(const Options& options) {
  std::vector<std::string> found;
  std::vector<std::string> missing;
  for (const std::string& input : options[opt::kHistory])
    (std::filesystem::exists(input) ? found : missing).push_back(input);
  reports::Reading past = found.empty() ? reports::Reading{} : read_history(found, options, true);
  for (const std::string& input : missing) {
    past.warnings.push_back({input, "not found, though the settings name it as history."});
    ++past.unreadable_histories;
  }
  return past;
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
  std::vector<FixCheck> checks = plan_checks_of_change(first, past, assessment, change);
  execute::Round for_checks = checks.empty() ? execute::Round{} : first;
  auto commands = commands_for_failures(first, session.driver());
  execute::Proof proof = execute::prove(std::move(first), run_again, background, settings);
  for (BlamedFailure& failure : proof.failures) {
    if (execute::fails_by_itself(failure)) failure.command = commands[failure.test];
  }
  if (proof.runner.fault || proof.runner.too_many) checks.clear();
  if (!checks.empty()) {
    CheckoutLab checkout{session, std::move(for_checks), proof.budget_left, *assessment.tree,
                         assessment.tests_root};
    note_failed_attempts(proof.failures, checks);
    run_those_that_fit(checkout.lab, checks);
    proof.budget_left = checkout.lab.left();
  }
  return {.run = execute::record(proof, change.run, shard),
          .reruns = {std::move(proof.failures), std::move(proof.runner)},
          .notices = render::sentences(proof.repeats),
          .fix_checks = std::move(checks),
          .budget_left = proof.budget_left};
}

void write_proved_run(const ProvedRun& proved, const std::filesystem::path& folder) {
  for (const char* name : {"run.json", "junit.xml"}) std::filesystem::remove(folder / name);
  if (proved.run.runs.empty()) return;
  const auto& fault = proved.reruns.runner.fault;
  reports::write_run_folder(folder, proved.run, proved.reruns.failures,
                            fault ? render::describe(Objection{*fault})
                                  : "The command may have stopped at a failure, since some tests "
                                    "or checks were not seen to run.");
}

}  // namespace flaky::app
