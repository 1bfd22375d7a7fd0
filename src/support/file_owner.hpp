#pragma once

#include <filesystem>

namespace flaky {

/// Gives `to`, and never what it links to, the owner of `from`. Does nothing unless run as root.
void copy_owner(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace flaky
