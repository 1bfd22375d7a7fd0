#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/limits.hpp"

/// Artifacts are stored as zips.
namespace flaky::collect {

std::string zip_of(std::string_view file_name, std::string_view content);

/// The download itself where it is no zip.
std::string first_file_in(const std::string& download, std::uint64_t max_bytes);

/// The history files in a downloaded zip, or the download itself if it is one. Throws an `Error`
/// where the zip is damaged or past a limit.
std::vector<std::string> history_files_in(std::string_view download, const Limits& limits);

}  // namespace flaky::collect
