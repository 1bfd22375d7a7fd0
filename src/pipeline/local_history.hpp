#pragma once

#include <future>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "judge/run_facts.hpp"
#include "pipeline/pipeline.hpp"
#include "reports/checkout.hpp"
#include "reports/inputs.hpp"
#include "support/filesystem.hpp"
#include "support/limits.hpp"

namespace flaky::pipeline {

inline constexpr std::string_view kResultsFolder = "flaky-detector-results";

/// The folder for the results of commands that run tests. docs/running.md lists its files. A
/// damaged history file is renamed with a warning, so that a new one can start.
class ResultsFolder {
 public:
  ResultsFolder(fs::path path, const Limits& limits, Timestamp now)
      : path_{std::move(path)}, limits_{limits}, now_{now} {}

  /// Creates the folder, so that even the first run can name it as `--history`.
  void make() const;
  [[nodiscard]] const fs::path& path() const { return path_; }
  /// What `hunt`, `reproduce` and `verify` have left. The folder need not exist.
  [[nodiscard]] Experiments experiments() const;

  void add_run(History runs) const { add("history.fdh", std::move(runs)); }
  void add_experiment(History run) const { add("experiments.fdh", std::move(run)); }

 private:
  void add(std::string_view file, History runs) const;

  fs::path path_;
  Limits limits_;
  Timestamp now_;
};

/// Earlier runs from files and folders.
class LocalHistory : public HistoryStore {
 public:
  /// `reading` may still be under way. With `results`, each run is added to that folder.
  explicit LocalHistory(std::future<reports::Reading> reading,
                        std::optional<ResultsFolder> results = {})
      : reading_{std::move(reading)}, results_{std::move(results)} {}

  Past load(judge::CurrentRun& current) override;
  Messages store(Additions additions) override;

 private:
  std::future<reports::Reading> reading_;
  std::optional<ResultsFolder> results_;
  /// The past runs to write back; unset if some of them could not be read.
  std::optional<History> kept_;
};

/// Opens the whole repository around `folder`, so that package names are the same from any folder.
std::shared_ptr<const reports::Checkout> open_checkout(const fs::path& folder);

/// After the first `most`, the rest are logged as ordinary lines.
void log_warnings(const std::vector<Warning>& warnings, std::size_t most = SIZE_MAX);

}  // namespace flaky::pipeline
