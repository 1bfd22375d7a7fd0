#include "execute/fresh_files.hpp"

#include <algorithm>
#include <thread>

namespace flaky::execute {
namespace {

std::filesystem::file_time_type written_at(const std::filesystem::path& path) {
  std::error_code gone;
  return std::filesystem::last_write_time(path, gone);
}

}  // namespace

FreshFiles::FreshFiles(Search search) : search_{std::move(search)} {
  for (const std::filesystem::path& path : search_()) before_.emplace(path, written_at(path));
  // Files are dated by a clock that ticks at least this often.
  if (!before_.empty()) std::this_thread::sleep_for(std::chrono::milliseconds{10});
}

std::vector<std::filesystem::path> FreshFiles::written() const {
  std::vector<std::filesystem::path> paths = search_();
  std::erase_if(paths, [&](const std::filesystem::path& path) {
    const auto known = before_.find(path);
    return known != before_.end() && known->second == written_at(path);
  });
  std::ranges::stable_sort(paths, {}, written_at);
  return paths;
}

}  // namespace flaky::execute
