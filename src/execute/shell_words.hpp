#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "execute/arguments.hpp"

namespace flaky::execute {

/// Simple commands, joined by `&&`, `;` or line ends.
struct ShellScript {
  /// Without their quotes. Variables and wildcards are as they were written.
  std::vector<Words> commands;
  /// No word needs a shell to expand it.
  bool literal = true;
  /// Where the last command ends in the text.
  std::size_t end = 0;
};

/// Nothing for a script with anything else, such as a pipe, a redirection or `||`.
std::optional<ShellScript> read_shell_script(std::string_view text);

/// As one line for a shell, quoted where that is needed.
std::string shell_line(const Words& words);

}  // namespace flaky::execute
