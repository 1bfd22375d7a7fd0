#pragma once

#include <string>
#include <string_view>

#include "support/log.hpp"
#include "support/text.hpp"

namespace flaky::render {

/// Terminal colour, or none. Words always carry the meaning too.
struct Ink {
  bool enabled = false;

  [[nodiscard]] std::string bold(std::string_view text) const { return paint("1", text); }
  [[nodiscard]] std::string faint(std::string_view text) const { return paint("2", text); }
  [[nodiscard]] std::string red(std::string_view text) const { return paint("31", text); }
  [[nodiscard]] std::string green(std::string_view text) const { return paint("32", text); }
  [[nodiscard]] std::string yellow(std::string_view text) const { return paint("33", text); }

  /// Turns users' text into one line that is safe in a terminal and in a workflow's log.
  [[nodiscard]] static std::string plain(std::string_view text) {
    return log::inert(clean_line(text));
  }

  /// An error's first lines, each sanitised as by `plain` but keeping its indentation, so that a
  /// diff is readable. Lines after the first start at `column`.
  [[nodiscard]] static std::string lines(std::string_view text, std::size_t column);

 private:
  [[nodiscard]] std::string paint(std::string_view code, std::string_view text) const {
    if (!enabled) return std::string{text};
    return std::string{"\x1b["}.append(code).append("m").append(text).append("\x1b[0m");
  }
};

}  // namespace flaky::render
