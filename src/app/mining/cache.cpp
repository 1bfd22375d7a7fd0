#include "app/mining/cache.hpp"

#include <fmt/format.h>

#include "app/model_options.hpp"
#include "net/url.hpp"
#include "support/files.hpp"
#include "support/log.hpp"

namespace flaky::app::mining {

OptionList cache_option() {
  return {{"cache", "DIR", "",
           "Where reports and embeddings are kept, or 'none'; else ~/.cache/flaky-detector."}};
}

std::filesystem::path cache_path(const Options& options, const Context& context,
                                 std::string_view kind, std::string_view subject) {
  const std::filesystem::path folder =
      options.given("cache") ? options.text("cache") : user_cache_folder(context.environment);
  if (folder.empty() || folder == "none") return {};
  return folder / kind / net::url_encode(subject);
}

std::string read_cache(const std::filesystem::path& file) {
  std::error_code absent;
  return std::filesystem::is_regular_file(file, absent) ? read_file(file) : "";
}

void write_cache(const std::filesystem::path& file, std::string_view bytes) {
  if (file.empty()) return;
  try {
    // It may hold a private repository's issues.
    if (std::filesystem::create_directories(file.parent_path())) {
      std::filesystem::permissions(file.parent_path(), std::filesystem::perms::owner_all);
    }
    write_file(file, bytes);
  } catch (const std::runtime_error& error) {
    log::warn(fmt::format("Nothing is cached; choose another --cache. {}", error.what()));
  }
}

}  // namespace flaky::app::mining
