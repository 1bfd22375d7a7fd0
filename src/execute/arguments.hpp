#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// Reading and changing a runner's arguments. A flag's value follows it, after `=` or as a word.
namespace flaky::execute {

using Words = std::vector<std::string>;
using FlagNames = std::initializer_list<std::string_view>;

bool has_flag(const Words& words, FlagNames names);
/// Of the last of these flags.
std::optional<std::string> flag_value(const Words& words, FlagNames names);
/// Removes flags that take no value, or one only after `=`.
void erase_switches(Words& words, FlagNames names);
/// Removes flags with their values.
void erase_options(Words& words, FlagNames names);

/// A pattern that matches this very text in Go, JavaScript, Java, Rust, Ruby and CMake.
std::string regex_escaped(std::string_view text);

}  // namespace flaky::execute
