#include "pipeline/proving.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

#include "execute/rerun_log.hpp"
#include "experiment/checkout_lab.hpp"
#include "experiment/fix_checks.hpp"
#include "history/experiment_notes.hpp"
#include "pipeline/assess.hpp"
#include "pipeline/background.hpp"
#include "render/attempts.hpp"
#include "render/objections.hpp"
#include "reports/layout.hpp"
#include "source/locate.hpp"
#include "source/test_places.hpp"
#include "support/or_warn.hpp"
#include "support/secrets.hpp"
#include "support/text.hpp"

namespace flaky::pipeline {
namespace {

/// A test that has just failed needs no further runs to show that it is not fixed.
void note_failed_attempts(const std::vector<JudgedFailure>& failures,
                          std::vector<FixCheck>& checks) {
  for (FixCheck& check : checks) {
    const auto failure = std::ranges::find(failures, check.test, &JudgedFailure::test);
    if (failure == failures.end()) continue;
    const auto failed = std::ranges::find(failure->attempts.log, false, &Attempt::passed);
    check.count = {1, static_cast<std::uint32_t>(failed - failure->attempts.log.begin()) + 1};
    check.message = failure->message;
  }
}

/// If the command exits with 0, as `pytest || true` does, we must not fail the build. Drops the
/// round's failures, and returns how many there were.
std::size_t forget_what_the_command_ignores(execute::Round& first) {
  if (!first.end.succeeded()) return 0;
  first.fault.reset();
  first.unfinished = false;
  return std::erase_if(first.results, [](const execute::TestResult& test) {
    return test.outcome == Outcome::failed;
  });
}

/// Maps each of the first few failed tests to a version of the user's command that runs only it.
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

/// Stores what the re-runs showed, so that `explain` can say why a failure was blamed or excused.
void note_proofs(const std::vector<JudgedFailure>& failures, History& recorded) {
  constexpr std::size_t kMostNoted = 200;
  std::map<std::string_view, const JudgedFailure*> by_id;
  for (const JudgedFailure& failure :
       std::span{failures}.first(std::min(failures.size(), kMostNoted)))
    by_id[failure.test] = &failure;
  for (Run& run : recorded.runs) {
    for (const Incident& incident : run.incidents) {
      const auto failure = by_id.find(recorded.tests[incident.test].id);
      if (failure != by_id.end())
        run.named[run_column::kProofs].push_back(
            {.test = incident.test, .value = render::describe_attempts(*failure->second)});
    }
  }
}

void write_results(const ProvedRun& proved, const fs::path& folder) {
  if (proved.run.runs.empty()) return;
  const auto& fault = proved.reruns.runner.fault;
  reports::write_run_folder(
      folder, proved.run, proved.reruns.failures,
      fault
          ? render::describe(Objection{*fault})
          : "This run failed, and it was not checked whether a failure hid another test or check.");
}

}  // namespace

Proving::Proving(const TestRun& tests) : tests_{tests}, session_{tests.session} {
  // If we are killed, an earlier run's results must not be mistaken for this run's.
  for (const char* name : {"run.json", "junit.xml"}) fs::remove(tests.run_folder / name);
  first_ = session_.run({});
}

History Proving::first_run() const {
  return proof::record({.runner = {.ran_to_the_end = true}, .recorded = first_.recorded},
                       tests_.info, tests_.shard);
}

execute::PastedCommands Proving::commands() const {
  return {execute::arguments_for(session_.settings()), tests_.command_prefix};
}

ProvedRun Proving::prove(const KnownTests& known, const judge::CurrentRun& current,
                         const std::optional<source::ChangedFiles>& changes, const Project& project,
                         const Baseline& baseline) {
  source::SourceTree& tree = *project.tree;
  source::TestPlaces places{&tree, project.tests_root};
  Background background{known, current, changes, places};
  if (first_.has_failure() && tests_.shard.empty() && background.lacks_usual_tests())
    first_.unfinished = true;
  source::add_statements(first_.recorded, tree);
  const std::size_t ignored = forget_what_the_command_ignores(first_);
  std::optional<execute::RerunLog> log{
      std::in_place, session_.settings().environment.get("GITHUB_ACTIONS") == "true"};
  const auto run_again = [&](const execute::Request& request) {
    log->start(request);
    execute::Round round = session_.run(request);
    log->add(request, round);
    if (!request.on_base) source::add_statements(round.recorded, tree);
    return round;
  };
  const auto judge_past = [&](std::size_t most_diagnosed) {
    return assess(
        known, {.tree = &tree, .tests_root = project.tests_root, .most_diagnosed = most_diagnosed});
  };

  std::vector<FixCheck> checks;
  if (changes && !known.list.tests.empty()) {
    Experiments earlier = history::read_experiments(known.past);
    history::follow_renames(earlier, known.identities.renames);
    checks =
        experiment::plan_checks_of_change(first_, known.list, tests_.info.variant, *changes, places,
                                          tree, earlier, [&] { return judge_past(0); });
  }
  const execute::Round for_experiments =
      checks.empty() && !tests_.is_weekly ? execute::Round{} : first_;
  auto commands = commands_for_failures(first_, session_.driver());
  proof::Settings settings = tests_.proof;
  settings.can_select = session_.driver().can_select();
  settings.fewest_launches = session_.driver().traits().fewest_launches;
  settings.base_is_excused = baseline.is_excused;
  settings.has_setup = !session_.settings().setup.empty();
  settings.base = baseline.status;
  settings.base_name = baseline.name;
  proof::Proof proof = proof::prove(std::move(first_), run_again, background, settings);
  log.reset();
  for (JudgedFailure& failure : proof.failures) {
    if (execute::fails_by_itself(failure)) failure.notes.command = commands[failure.test];
  }
  if (proof.runner.fault || proof.runner.too_many) checks.clear();
  if (!checks.empty()) {
    experiment::CheckoutLab checkout{session_, for_experiments, proof.budget_left, tree,
                                     project.tests_root};
    note_failed_attempts(proof.failures, checks);
    experiment::run_those_that_fit(checkout.lab, checks);
    proof.budget_left = checkout.lab.left();
  }

  ProvedRun proved{.run = proof::record(proof, tests_.info, tests_.shard),
                   .reruns = {std::move(proof.failures), std::move(proof.runner)},
                   .notices = render::sentences(proof.repeats),
                   .fix_checks = std::move(checks)};
  note_proofs(proved.reruns.failures, proved.run);
  if (ignored > 0) {
    proved.reruns.runner.ignores_failures = true;
    proved.warnings.push_back(
        {"", fmt::format("The command exits with 0 though {} failed, so the build passes. For a "
                         "failure to be judged, the command must fail with it.",
                         count_of(ignored, "test"))});
  }
  if (proved.run.runs.empty() && !proved.reruns.runner.fault) {
    proved.notices.emplace_back(
        "The command passed, but left no test report. To keep a history and re-run failures, have "
        "it write JUnit XML, or name its runner with --runner.");
  }
  if (tests_.is_weekly && !proved.run.runs.empty() && proof.budget_left > Seconds{}) {
    experiment::CheckoutLab checkout{
        session_, for_experiments,
        tests_.has_own_budget ? proof.budget_left : experiment::kWeeklyBudget, tree,
        project.tests_root};
    checkout.command_prefix = tests_.command_prefix;
    or_warn(proved.warnings, "The flaky tests were not all tried.", [&] {
      experiment::experiment_weekly(checkout, judge_past(experiment::kMostWeeklySearches),
                                    known.list, known.policy, proved.run.runs.front());
    });
  }
  write_results(proved, tests_.run_folder);
  return proved;
}

}  // namespace flaky::pipeline
