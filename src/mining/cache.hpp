#pragma once

#include <string>
#include <string_view>

#include "support/filesystem.hpp"

/// Cache files, which are safe to lose. An empty path disables the cache.
namespace flaky::mining {

/// Empty where there is no such file.
std::string read_cache(const fs::path& file);
/// Only warns on failure.
void write_cache(const fs::path& file, std::string_view bytes);

}  // namespace flaky::mining
