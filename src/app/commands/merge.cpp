#include "app/commands/merge.hpp"

#include <fstream>
#include <utility>

#include "app/collect/settings.hpp"
#include "app/common_options.hpp"
#include "app/history_output.hpp"
#include "reports/inputs.hpp"
#include "support/files.hpp"

namespace flaky::app {
namespace {

/// What the history files among the inputs record of collecting. It vouches for their runs, so it
/// comes only from files that were read.
history::Ledger ledgers_of(const std::vector<std::string>& inputs, const Limits& limits) {
  history::Ledger ledger;
  for (const std::string& input : inputs) {
    std::string head(8, '\0');
    if (!std::filesystem::is_regular_file(input)) continue;
    std::ifstream{input, std::ios::binary}.read(head.data(), std::ssize(head));
    if (!history::is_stored_history(head)) continue;
    try {
      ledger.unite(history::decode_with_ledger(read_file(input), input, limits).ledger);
    } catch (const Error&) {
      continue;  // Reading the inputs has named it in a warning.
    }
  }
  return ledger;
}

ExitCode run_merge(const Options& options, const Context& context) {
  const HistoryOutput output{options, context};
  const Limits limits = read_limits(options);
  const std::vector<std::string>& inputs = options.operands;
  reports::Reading reading = reports::read_inputs({inputs.begin(), inputs.end()}, limits);
  output.add({std::move(reading.history), ledgers_of(inputs, limits)}, reading.warnings);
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
