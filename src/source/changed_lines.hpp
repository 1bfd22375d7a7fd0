#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace flaky::source {

/// Lines that went from before `line`.
struct RemovedLines {
  std::uint32_t line = 0;
  /// A blank line at its edge parted it from what stands there now.
  bool starts_blank = false;
  bool ends_blank = false;
};

/// The lines of one file that a change adds or rewrites, and those next to lines that it removes.
struct ChangedLines {
  /// Numbered from 1, in the file as it is after the change.
  std::vector<std::uint32_t> lines;
  /// The lines are not known, or not in the checkout's numbering: every line counts.
  bool whole_file = false;
  /// The same in more detail.
  std::vector<std::uint32_t> added;
  std::vector<RemovedLines> removals;
};

/// By path from the repository's root.
using ChangedFiles = std::map<std::string, ChangedLines, std::less<>>;

/// Reads one file's hunks, as in the `patch` of GitHub's API. No hunks means the whole file.
ChangedLines changed_lines(std::string_view patch);
/// The same for a file that now holds `text`. A checkout is often a merge with the base branch, and
/// where that has moved the lines, the whole file counts.
ChangedLines changed_lines(std::string_view patch, std::string_view text);
/// Reads the output of `git diff`.
ChangedFiles changed_files(std::string_view diff);

}  // namespace flaky::source
