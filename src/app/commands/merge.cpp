#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "app/commands.hpp"
#include "app/files.hpp"
#include "collect/history_file.hpp"
#include "history/origin.hpp"
#include "history/stored.hpp"
#include "pipeline/known_tests.hpp"
#include "pipeline/local_history.hpp"
#include "reports/inputs.hpp"
#include "settings/github_options.hpp"
#include "settings/judging_options.hpp"
#include "settings/option_keys.hpp"
#include "settings/options.hpp"
#include "support/error.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace flaky::app {
namespace {

ExitCode merge_each(std::vector<reports::Reading> readings, const Options& options,
                    const Context& context) {
  const HistoryOutput folder{options, context, true};
  json::array files;
  std::vector<Warning> warnings;
  for (reports::Reading& reading : readings) {
    std::ranges::move(reading.warnings, std::back_inserter(warnings));
    if (reading.history.runs.empty()) continue;
    json::object written = folder.of(reading.repository).write({std::move(reading.history)});
    written["repository"] = reading.repository;
    files.push_back(std::move(written));
  }
  pipeline::log_warnings(warnings);
  folder.finish({{"repositories", std::move(files)}}, warnings);
  return ExitCode::ok;
}

void warn_of_mixed_repositories(const History& history, std::vector<Warning>& warnings) {
  std::set<std::string> names;
  for (const Run& run : history.runs)
    names.insert(lowercase(history::repository_in_link(run.info)));
  names.erase("");
  if (names.size() < 2) return;
  warnings.push_back(
      {.message = fmt::format("These runs link to both {} and {}, and now count as one "
                              "repository's. Unless that was renamed, keep a file for "
                              "each, and give them all to scan.",
                              *names.begin(), *names.rbegin())});
}

ExitCode run_merge(const Options& options, const Context& context) {
  if (!options.given(opt::kOutput))
    throw UsageError{"Name the history file to write, with -o FILE."};
  const Limits limits = read_limits(options);
  const std::vector<std::string>& inputs = options.operands;
  const bool is_one = options[opt::kOneRepository];
  auto readings = read_repositories(
      inputs, options,
      is_one ? reports::RepositoryDetection::never : reports::RepositoryDetection::by_names, true);
  if (readings.size() > 1) return merge_each(std::move(readings), options, context);
  const HistoryOutput output{options, context};
  reports::Reading& reading = readings.front();
  if (!is_one) warn_of_mixed_repositories(reading.history, reading.warnings);
  // Renames can be found only by comparing with the runs already in the file.
  history::Stored all = output.existing();
  all.unite({std::move(reading.history), collect::ledgers_of(inputs, limits)});
  pipeline::note_renames_in_clone(
      all.history, nullptr, {.default_branch = options[opt::kDefaultBranch]},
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
             "The branch whose renames of tests are followed; by default, guessed from the runs."},
            {opt::kOneRepository, "", "",
             "Join runs that name different repositories, as after a rename."}},
           repository_options(),
           format_option(),
           limit_options()}),
      .run = run_merge};
}

}  // namespace flaky::app
