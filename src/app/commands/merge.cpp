#include "app/commands/merge.hpp"

#include <utility>

#include "app/collect_options.hpp"
#include "app/common_options.hpp"
#include "app/history_output.hpp"
#include "collect/history_file.hpp"
#include "reports/inputs.hpp"

namespace flaky::app {
namespace {

ExitCode run_merge(const Options& options, const Context& context) {
  const HistoryOutput output{options, context};
  const Limits limits = read_limits(options);
  const std::vector<std::string>& inputs = options.operands;
  reports::Reading reading = reports::read_inputs({inputs.begin(), inputs.end()}, limits);
  output.add({std::move(reading.history), collect::ledgers_of(inputs, limits)}, reading.warnings);
  return ExitCode::ok;
}

}  // namespace

Command merge_command() {
  return {.name = "merge",
          .operands = "INPUT... -o FILE",
          .summary = "write reports, zips, folders and history files as one history file",
          .min_operands = 1,
          .options = concat({output_option(), keep_option(), format_option(), limit_options()}),
          .run = run_merge};
}

}  // namespace flaky::app
