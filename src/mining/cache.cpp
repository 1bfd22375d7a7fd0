#include "mining/cache.hpp"

#include <fmt/format.h>

#include "support/files.hpp"
#include "support/log.hpp"
#include "support/paths.hpp"

namespace flaky::mining {

std::string read_cache(const fs::path& file) { return is_file(file) ? read_file(file) : ""; }

void write_cache(const fs::path& file, std::string_view bytes) {
  if (file.empty()) return;
  try {
    // The cache may hold a private repository's issues.
    if (fs::create_directories(file.parent_path())) {
      fs::permissions(file.parent_path(), fs::perms::owner_all);
    }
    write_file(file, bytes);
  } catch (const std::runtime_error& error) {
    log::warn(fmt::format("Nothing is cached; choose another --cache. {}", error.what()));
  }
}

}  // namespace flaky::mining
