#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

/// Sorts the lines of an error into what it says and where it was, in any common language.
namespace flaky::reports {

struct Frame {
  /// Without folders.
  std::string file;
  std::uint32_t line = 0;
  /// The function or, in Python, the statement. May be empty.
  std::string site;
  bool site_is_statement = false;
  bool in_library = false;
  /// The first frame of the last cause.
  bool starts_cause = false;
};

struct ErrorLines {
  /// With their indentation, and without the line numbers of source files.
  std::vector<std::string> said;
  /// Innermost first.
  std::vector<Frame> frames;
  /// The places that `said` named, as Go and Rust do.
  std::vector<Frame> mentions;
  /// The line that an excerpt of the source points at.
  std::string statement;
};

ErrorLines sort_error_lines(std::span<const std::string> lines);

}  // namespace flaky::reports
