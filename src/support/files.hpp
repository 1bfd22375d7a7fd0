#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace flaky {

/// Throws an `Error` that names the file and the system's reason.
std::string read_file(const std::filesystem::path& path);
/// Replaces the file in one step, keeping its mode and owner: a killed process leaves the old one.
void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace flaky
