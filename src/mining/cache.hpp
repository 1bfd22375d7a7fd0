#pragma once

#include <filesystem>
#include <string>
#include <string_view>

/// Files that only save work. An empty path means that nothing is kept.
namespace flaky::mining {

/// Empty where there is no such file.
std::string read_cache(const std::filesystem::path& file);
/// Only warns where it cannot.
void write_cache(const std::filesystem::path& file, std::string_view bytes);

}  // namespace flaky::mining
