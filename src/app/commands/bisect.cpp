#include "experiment/bisect.hpp"

#include <fmt/format.h>

#include "app/commands.hpp"
#include "app/shell_experiment.hpp"
#include "render/culprits.hpp"
#include "settings/option_keys.hpp"
#include "support/error.hpp"
#include "support/json.hpp"

namespace flaky::app {
namespace {

ExitCode run_bisect(const Options& options, const Context& context) {
  const source::Git git{options[opt::kRepoRoot], context.environment};
  if (git.commit_of("HEAD").empty()) throw Error{"There is no history to search. " + git.problem()};
  const std::string good =
      options[opt::kGood].empty() ? "" : git.merge_base(options[opt::kGood], false);
  if (options.given(opt::kGood) && (good.empty() || good == git.commit_of("HEAD")))
    throw UsageError{
        fmt::format("--good is '{}', which is no commit before HEAD. Give one, or leave it out.",
                    options[opt::kGood])};

  ShellExperiment shell{options, context, experiment::kVerifyBudget, 4 * experiment::kSearchRounds};
  const Findings findings = shell.assess_with({}, shell.results().experiments());
  const Reproduction found =
      shell.reproduce(findings, {.names_state = false, .is_hurried = true, .may_be_known = true})
          .best;
  Bisection result{.test = found.test,
                   .problem = "It could not be made to fail; `reproduce` tells what was tried."};
  if (found.confirmed)
    result = experiment::bisect(shell.checkout(), found,
                                {good, experiment::results_by_commit(findings, found.test)});
  context.out << (options[opt::kFormat] == Format::json
                      ? pretty_json(render::bisection_json(result, found))
                      : "\n" + render::console_bisection(result, found, {context.colour}));
  return shell.exit_with(result.is_found() ? ExitCode::ok : ExitCode::gate_failed);
}

}  // namespace

Command bisect_command() {
  return {.name = "bisect",
          .operands = "TEST",
          .summary = "find the commit that made a test flaky",
          .min_operands = 1,
          .max_operands = 1,
          .takes_command = true,
          .yields_to_a_path = true,
          .options = concat(
              {{{opt::kGood, "REF", "",
                 "A commit on which the test did not flake. By default the search goes back to the "
                 "commit that added the test."}},
               experiment_options("By default 120 times the first run's time, and at least 30m.")}),
          .run = run_bisect};
}

}  // namespace flaky::app
