#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "app/command.hpp"

namespace flaky::app::mining {

/// `--cache`.
OptionList cache_option();

/// Where to keep things of one `kind` for one `subject`, such as a repository on a server. Empty
/// where nothing is to be kept; the other two functions then do nothing.
std::filesystem::path cache_path(const Options& options, const Context& context,
                                 std::string_view kind, std::string_view subject);
/// Empty where there is no such file.
std::string read_cache(const std::filesystem::path& file);
/// Only warns where it cannot.
void write_cache(const std::filesystem::path& file, std::string_view bytes);

}  // namespace flaky::app::mining
