#include "app/commands/merge.hpp"

#include <utility>

#include "app/collect_options.hpp"
#include "app/common_options.hpp"
#include "app/history_output.hpp"
#include "app/identities.hpp"
#include "app/option_keys.hpp"
#include "collect/history_file.hpp"
#include "reports/inputs.hpp"

namespace flaky::app {
namespace {

ExitCode run_merge(const Options& options, const Context& context) {
  const HistoryOutput output{options, context};
  const Limits limits = read_limits(options);
  const std::vector<std::string>& inputs = options.operands;
  const auto checkout = open_checkout(options[opt::kRepoRoot]);
  reports::Reading reading =
      reports::read_inputs({inputs.begin(), inputs.end()}, limits, checkout.get());
  // A rename shows only beside the runs that the file holds already.
  history::Stored all = output.existing();
  all.unite({std::move(reading.history), collect::ledgers_of(inputs, limits)});
  note_renames_in_clone(all.history, nullptr, {.default_branch = options[opt::kDefaultBranch]},
                        options[opt::kRepoRoot], options[opt::kTestsRoot], context.environment);
  output.add(std::move(all), reading.warnings);
  return ExitCode::ok;
}

}  // namespace

Command merge_command() {
  return {
      .name = "merge",
      .operands = "INPUT... -o FILE",
      .summary = "write reports, zips, folders and history files as one history file",
      .min_operands = 1,
      .options = concat(
          {output_option(),
           keep_option(),
           {{opt::kDefaultBranch, "NAME", "",
             "The branch whose renames of tests are followed; by default, guessed from the runs."}},
           repository_options(),
           format_option(),
           limit_options()}),
      .run = run_merge};
}

}  // namespace flaky::app
