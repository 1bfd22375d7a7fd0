#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace flaky::mining {

/// The functions, methods and test blocks of a file that hold any of `lines`, which count from 1.
/// Empty for a language that cannot be parsed.
std::string changed_methods(std::string_view path, std::string text,
                            std::span<const std::uint32_t> lines);

}  // namespace flaky::mining
