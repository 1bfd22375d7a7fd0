#pragma once

#include <span>
#include <string>
#include <vector>

#include "execute/session.hpp"
#include "history/stored.hpp"
#include "pipeline/local_history.hpp"
#include "reports/inputs.hpp"
#include "settings/options.hpp"
#include "support/filesystem.hpp"
#include "support/limits.hpp"

/// The files that commands' options name: what they read, and the history that they write.
namespace flaky::app {

/// Reads a command's INPUTs within its `limit_options()`. Where no run could be read it throws,
/// after showing the warnings, unless `may_be_empty`.
std::vector<reports::Reading> read_repositories(std::span<const std::string> inputs,
                                                const Options& options,
                                                reports::RepositoryDetection detection,
                                                bool may_be_empty = false);
/// The same, for a command that works on one repository and refuses several.
reports::Reading read_history(std::span<const std::string> inputs, const Options& options,
                              bool may_be_empty = false);

/// With no `inputs`, the results folder is read. Its experiments go into `project` either way.
reports::Reading read_history_and_experiments(std::span<const std::string> inputs,
                                              const Options& options, const Context& context,
                                              pipeline::Project& project);

/// Opens `--output-dir`, creating it if needed.
pipeline::ResultsFolder open_results(const Options& options, const Context& context);
/// Reads `--history`. A wrong path in the settings is only a warning, so that a change can fix it.
reports::Reading read_earlier_runs(const Options& options);
/// The user's command, to be run here.
execute::SessionSettings read_test_command(const Options& options, const Context& context);

// The history file that `merge` and `fetch` write.

/// `-o`.
OptionList output_option();

class HistoryOutput {
 public:
  /// Also reads `keep-days`, `format` and the limits. For `several` repositories it is a folder.
  HistoryOutput(const Options& options, const Context& context, bool several = false);
  /// One repository's file in that folder.
  [[nodiscard]] HistoryOutput of(const std::string& repository) const;

  /// If the file is absent, returns the earliest possible time.
  [[nodiscard]] fs::file_time_type last_written() const;

  /// What the file holds now; nothing if it is absent or empty. Throws where it holds anything that
  /// writing would destroy: a newer or damaged history, or something else altogether.
  [[nodiscard]] history::Stored existing() const;

  /// Adds `stored` to the file, losing nothing to other writers, and prints the warnings and the
  /// result. `extra` joins the JSON.
  void add(history::Stored stored, const std::vector<Warning>& warnings,
           json::object extra = {}) const;
  /// The two halves of `add`: `write` prints only the text result, and `finish` only the JSON.
  [[nodiscard]] json::object write(history::Stored stored) const;
  void finish(const json::object& result, const std::vector<Warning>& warnings) const;

 private:
  const Context& context_;
  fs::path path_;
  Limits limits_;
  Days keep_;
  bool as_json_;
};

}  // namespace flaky::app
