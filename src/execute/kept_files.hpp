#pragma once

#include <filesystem>
#include <vector>

namespace flaky::execute {

/// Copies of the reports and coverage that the first round wrote, to put back after the re-runs.
class KeptFiles {
 public:
  /// Takes the files at or below `paths` that were written `since`. The copies go into `store`.
  KeptFiles(const std::vector<std::filesystem::path>& paths, std::filesystem::file_time_type since,
            const std::filesystem::path& store);

  /// Deletes nothing. Trouble is a warning.
  void restore() const;

 private:
  struct Kept {
    std::filesystem::path path;
    std::filesystem::path copy;
    std::filesystem::file_time_type written;
  };

  std::vector<Kept> files_;
};

/// The reports in a folder, and the places where coverage tools write unless told otherwise.
std::vector<std::filesystem::path> usual_outputs(const std::filesystem::path& folder);

}  // namespace flaky::execute
