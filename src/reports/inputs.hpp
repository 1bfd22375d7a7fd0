#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/history.hpp"
#include "model/run_cells.hpp"
#include "reports/checkout.hpp"
#include "support/filesystem.hpp"
#include "support/limits.hpp"

/// Reads result files, zips, folders and history files into a `History`. A bad file never throws:
/// it is skipped with a warning, and its run is marked `damaged`.
namespace flaky::reports {

struct Reading {
  /// Merged, oldest run first.
  History history;
  /// Sorted, without repeats.
  std::vector<Warning> warnings;
  /// How many reports and history files were read successfully.
  std::size_t reports = 0;
  /// How many files were truncated, malformed or over a limit. Other kinds of file are not counted.
  std::size_t unreadable = 0;
  /// How many of the `unreadable` files are history files.
  std::size_t unreadable_histories = 0;
  /// Set by `read_repositories`. Empty if unknown.
  std::string repository;
};

/// Reads the command line's INPUTs in parallel. A run with no readable report is left out. Throws
/// `Error{"Input not found: PATH"}`.
Reading read_inputs(const std::vector<fs::path>& paths, const Limits& limits,
                    const Checkout* checkout = nullptr);

/// How to tell which repository an input belongs to. A run's link changes when its repository is
/// renamed, so links are good enough for a report but not for a gate.
enum class RepositoryDetection : std::uint8_t { never, by_names, by_links_too };

/// As `read_inputs`, with one reading per repository, and at least one. If the inputs name only one
/// repository, they are all assigned to it.
std::vector<Reading> read_repositories(const std::vector<fs::path>& paths, const Limits& limits,
                                       const Checkout* checkout, RepositoryDetection detection);

struct RunOptions {
  /// Wins over any run.json. Without it, run.json and the reports' own timestamps describe the run.
  /// If its `time_source` is `name_order`, the reports' timestamps give the time.
  std::optional<RunInfo> info;
  /// Labels this part of a sharded run.
  std::string shard;
  /// If true, a failure followed by a pass in a later case or report counts as a retry.
  bool step_succeeded = false;
  /// Whether to warn about crashes. Off for earlier runs, whose crashes no longer matter.
  bool names_crashes = false;
  /// Whether a mass failure keeps every test's error, to be compared with the base's.
  bool keeps_every_error = false;
  PackageClues packages;
};

/// Reads files, folders and zips as one run. The history holds that run, even if it is empty and
/// `damaged`, or no run if there was no report at all. If run.json files name several variants, it
/// holds a run for each. History files are not read. Throws `Error{"Input not found: PATH"}`.
Reading read_run(const std::vector<fs::path>& paths, const RunOptions& options,
                 const Limits& limits);

/// As `read_run`, for a downloaded zip or bare report. Safe from any thread.
Reading read_artifact(std::string_view bytes, std::string_view name, const RunInfo& info,
                      std::string_view shard, const Limits& limits,
                      const Checkout* checkout = nullptr);

struct InspectedTest {
  std::string id;
  Outcome outcome = Outcome::passed;
  std::uint16_t retries = 0;
  float seconds = 0;
  Runner runner = Runner::unknown;
  std::string file;
  std::uint32_t line = 0;
  /// `message`, `signature` and `trace` describe the last failed attempt, if any.
  std::string message;
  std::string signature;
  std::string trace;
  /// The errors of all attempts.
  std::vector<ErrorDetail> errors;
};

struct Inspection {
  /// Each format once, in the order met.
  std::vector<std::string> formats;
  /// Test cases, before repeats are joined.
  std::size_t elements = 0;
  std::optional<Timestamp> started_at;
  std::vector<InspectedTest> tests;
  std::vector<Warning> warnings;
};

/// Shows how a report, or each report in a zip or folder, is parsed. If none can be read, throws an
/// `Error` that names the file and the reason.
Inspection inspect(const fs::path& path, const Limits& limits);

}  // namespace flaky::reports
