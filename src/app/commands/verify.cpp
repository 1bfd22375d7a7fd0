#include "experiment/verify.hpp"
#include "app/commands.hpp"
#include "app/shell_experiment.hpp"
#include "experiment/checkout_lab.hpp"
#include "experiment/lab.hpp"
#include "history/experiment_notes.hpp"
#include "judge/records.hpp"
#include "pipeline/ci_service.hpp"
#include "render/experiments.hpp"
#include "settings/judging_options.hpp"
#include "settings/option_keys.hpp"
#include "settings/options.hpp"
#include "support/error.hpp"
#include "support/json.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace flaky::app {
namespace {

std::optional<Reproduction> read_condition(const Options& options) {
  if (!options.given(opt::kCondition)) return std::nullopt;
  auto condition = history::condition_from(json_or_null(options[opt::kCondition]));
  if (!condition) {
    throw UsageError{
        "--condition is not one that `reproduce` printed. Copy it again, or leave it "
        "out to use the newest reproduction."};
  }
  return Reproduction{.condition = std::move(*condition), .confirmed = true};
}

ExitCode run_verify(const Options& options, const Context& context) {
  const std::optional<Reproduction> given = read_condition(options);
  ShellExperiment shell{options, context, experiment::kVerifyBudget, 0};
  const std::string id = shell.checkout().pick_test(options.operands.front()).id;
  Experiments own = shell.results().experiments();
  if (given) own.reproductions[id] = *given;
  const Findings findings = shell.assess_with({}, std::move(own));

  const judge::Policy policy = read_policy(options);
  const judge::Records records{findings.history, policy};
  const FixCheck check =
      experiment::verify(shell.checkout(), findings, records,
                         {id, shell.entry_of(id), shell.run(),
                          pipeline::is_in_ci(context.environment), shell.commit_before()});
  History run = experiment::record({}, shell.run_for("verify"));
  history::note_experiment(run.runs.front(), check);
  if (!given) shell.results().add_experiment(std::move(run));

  std::vector<std::string> others;
  for (const execute::TestResult& test : shell.checkout().lab.first().results) {
    if (test.outcome == Outcome::failed && test.id != id) others.push_back(test.id);
  }
  if (!others.empty())
    log::warn("Other tests failed in the suite's first run, and were not checked: " +
              join_some(others, 3, ", "));

  json::object report = render::fix_check_json(check);
  report["schema"] = 1;
  context.out << (options[opt::kFormat] == Format::json
                      ? pretty_json(report)
                      : "\n" + render::console_fix_check(check, {context.colour}));
  return shell.exit_with(check.is_proved() ? ExitCode::ok : ExitCode::gate_failed);
}

}  // namespace

Command verify_command() {
  return {.name = "verify",
          .operands = "TEST",
          .summary = "run a test until it is proved fixed, or fails",
          .min_operands = 1,
          .max_operands = 1,
          .takes_command = true,
          .yields_to_a_path = true,
          .options =
              concat({{{opt::kCondition, "JSON", "",
                        "A condition that reproduce printed, in place of the newest one known."}},
                      experiment_options("By default 30m.")}),
          .run = run_verify};
}

}  // namespace flaky::app
