#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "reports/listing.hpp"
#include "reports/run_reader.hpp"

/// Which files make which run.
namespace flaky::reports {

/// A share of the work: a run, or a folder of runs that each have a run.json.
struct Parcel {
  std::string path;
  std::string name;
  /// Files and folders on disk, to be listed by whichever thread takes the parcel.
  std::vector<std::filesystem::path> unlisted;
  bool named = false;
  Listing files;
};

/// The command line's INPUTs, each run once, in natural order of path.
std::vector<Parcel> parcels_of_inputs(const std::vector<std::filesystem::path>& paths,
                                      const Limits& limits);
/// Paths that together are one run.
Parcel parcel_of_run(const std::vector<std::filesystem::path>& paths);

/// Lists what is still unlisted.
RunFiles open_parcel(Parcel parcel, const Limits& limits);
/// Where several folders in it have a run.json, each of them is a run.
std::vector<RunFiles> split_by_run_json(RunFiles whole);

}  // namespace flaky::reports
