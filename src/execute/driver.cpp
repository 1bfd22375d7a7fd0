#include "execute/driver.hpp"

#include <algorithm>

#include "execute/embedded.hpp"
#include "support/files.hpp"

namespace flaky::execute {

std::vector<Path> Driver::reports(const Path& folder) {
  std::vector<Path> found;
  for (const auto& entry : std::filesystem::directory_iterator{folder}) {
    if (entry.is_regular_file() && entry.path().filename().string().starts_with("report"))
      found.push_back(entry.path());
  }
  std::ranges::sort(found);
  return found;
}

Path write_helper(std::string_view name, const Path& folder) {
  write_file(folder / name, embedded_files().at(name));
  return folder / name;
}

}  // namespace flaky::execute
