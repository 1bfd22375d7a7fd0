#include "execute/kept_files.hpp"

#include <fmt/format.h>

#include <set>

#include "reports/discovery.hpp"
#include "support/log.hpp"

namespace flaky::execute {

namespace fs = std::filesystem;

KeptFiles::KeptFiles(const std::vector<fs::path>& paths, fs::file_time_type since,
                     const fs::path& store) {
  std::set<fs::path> files;
  std::error_code error;
  for (const fs::path& path : paths) {
    files.insert(path);
    for (fs::recursive_directory_iterator entry{path, error}, end; entry != end;
         entry.increment(error)) {
      files.insert(entry->path());
    }
  }
  fs::create_directories(store);
  for (const fs::path& file : files) {
    const auto written = fs::last_write_time(file, error);
    if (!fs::is_regular_file(file, error) || written < since) continue;
    const fs::path copy = store / std::to_string(files_.size());
    if (fs::copy_file(file, copy, error)) {
      files_.push_back({file, copy, written});
    } else {
      log::warn(fmt::format("A re-run may overwrite {}: {}.", file.string(), error.message()));
    }
  }
}

void KeptFiles::restore() const {
  for (const auto& [path, copy, written] : files_) {
    std::error_code error;
    if (fs::last_write_time(path, error) == written) continue;
    fs::create_directories(path.parent_path(), error);
    if (!fs::copy_file(copy, path, fs::copy_options::overwrite_existing, error))
      log::warn(fmt::format("{} is a re-run's: {}.", path.string(), error.message()));
  }
}

std::vector<fs::path> usual_outputs(const fs::path& folder) {
  std::vector<fs::path> paths = reports::find_usual_reports(folder);
  for (const char* name :
       {".coverage", "coverage", "coverage.xml", "coverage.json", "coverage.lcov", "coverage.out",
        "htmlcov", "lcov.info", ".nyc_output"}) {
    paths.push_back(folder / name);
  }
  return paths;
}

}  // namespace flaky::execute
