#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "reports/inputs.hpp"
#include "reports/listing.hpp"
#include "reports/recorder.hpp"

namespace flaky::reports {

/// The files of one run.
struct RunFiles {
  /// Of the file, folder or zip that is the run.
  std::string path;
  /// The run's id where neither metadata nor a report gives one.
  std::string name;
  Listing files;
};

/// One thread's reader. It keeps its buffers from run to run.
class RunReader {
 public:
  explicit RunReader(const Limits& limits) : limits_{limits} {}
  /// Its tables point into each other.
  RunReader(const RunReader&) = delete;
  RunReader& operator=(const RunReader&) = delete;

  /// Adds a run, unless there is neither a report nor a damaged file. History files are left alone.
  void read(const RunFiles& run, const RunOptions& options);
  void read_history(const ListedFile& file);

  std::vector<History> take_histories() { return std::exchange(stored_, {}); }

  /// The paths of runs that gave no time.
  [[nodiscard]] const std::vector<std::string>& untimed() const { return untimed_; }

  /// What the readers read, with its runs, and any history files that are added, yet to be merged.
  struct Gathered {
    Reading reading;
    std::vector<History> runs;
    std::vector<History> stored;
  };
  static Gathered gather(const std::vector<RunReader*>& readers);

 private:
  /// What is learnt of a run while its files are read.
  struct Progress {
    RunInfo info;
    bool step_succeeded = false;
    bool names_crashes = false;
    PackageClues packages;
    std::string path;
    std::string shard;
    std::string run_id;
    std::vector<std::string> checksums;
    std::size_t reports = 0;
    std::size_t cases = 0;
    bool damaged = false;
    /// Reports from long before the run.
    std::size_t old = 0;
    bool has_old_failure = false;
  };

  void read_metadata(const ListedFile& file, Progress& progress);
  void read_report(const ListedFile& file, Progress& progress);
  void name_run(const RunFiles& run, Progress& progress) const;
  void refuse(const ListedFile& file, std::string reason, Progress& progress);
  void warn(const std::string& path, const std::string& message);

  const Limits& limits_;
  std::string bytes_;
  Report report_;
  Recorder recorder_;
  Reading reading_;
  std::vector<History> stored_;
  std::vector<std::string> untimed_;
};

}  // namespace flaky::reports
