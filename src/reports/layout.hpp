#pragma once

#include <string>
#include <vector>

#include "model/failure.hpp"
#include "model/history.hpp"
#include "model/run.hpp"
#include "reports/listing.hpp"
#include "support/filesystem.hpp"

/// Groups input files into runs, and writes a run as such files.
namespace flaky::reports {

/// The files of one run.
struct RunFiles {
  /// The file, folder or zip that holds the run.
  std::string path;
  /// The run's id where neither metadata nor a report gives one.
  std::string name;
  Listing files;
};

/// Files that one thread reads: a run, or a folder of runs that each have a run.json.
struct InputGroup {
  std::string path;
  std::string name;
  /// Files and folders on disk, to be listed by whichever thread takes the group.
  std::vector<fs::path> unlisted;
  bool named = false;
  Listing files;
};

/// The command line's INPUTs, each run once, in natural order of path.
std::vector<InputGroup> groups_of_inputs(const std::vector<fs::path>& paths, const Limits& limits);
/// Paths that together are one run.
InputGroup group_of_run(const std::vector<fs::path>& paths);

/// Lists what is still unlisted.
RunFiles list_group(InputGroup group, const Limits& limits);
/// If several folders have a run.json, makes a separate run of each.
std::vector<RunFiles> split_by_run_json(RunFiles whole);

struct RunMetadata {
  RunInfo info;
  std::string shard;
  /// A sentence for each value that was left out.
  std::vector<std::string> complaints;
};

/// Every key is optional. Throws an `Error` where the text is not a JSON object.
RunMetadata parse_run_json(std::string text);
std::string format_run_json(const Run& run);

/// The `name` of the root of our own JUnit files, whose test cases carry their signatures.
inline constexpr std::string_view kOwnJunitName = "flaky-detector";

/// Writes the history's single run as `run.json` and `junit.xml`, which read back as that run.
/// `failures` supplies each test's attempts. `fault` says why the run is damaged, if it is.
void write_run_folder(const fs::path& folder, const History& history,
                      const std::vector<JudgedFailure>& failures, const std::string& fault);

}  // namespace flaky::reports
