#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace flaky::source {

/// A run of consecutive lines that a change removes, and the lines that replace them.
struct EditedBlock {
  /// The first added line or, if none is added, the line after the removed ones.
  std::uint32_t line = 0;
  std::uint32_t added_lines = 0;
  std::string added;
  std::string removed;
};

/// The lines of one file that a change adds or rewrites, and the lines next to its deletions.
struct ChangedLines {
  /// Numbered from 1, in the file as it is after the change.
  std::vector<std::uint32_t> lines;
  /// Treat every line as changed: the lines are unknown, or numbered differently in the checkout.
  bool whole_file = false;
  /// The same edits, with their text.
  std::vector<EditedBlock> blocks;
  bool is_new = false;
  bool is_deleted = false;
  /// Empty unless the file has moved.
  std::string previous_path;

  [[nodiscard]] bool has_only_moved() const {
    return !previous_path.empty() && !whole_file && blocks.empty();
  }
};

/// By path from the repository's root.
using ChangedFiles = std::map<std::string, ChangedLines, std::less<>>;

/// Reads one file's hunks, as in the `patch` of GitHub's API. No hunks means the whole file.
ChangedLines changed_lines(std::string_view patch);
/// As above, but checked against the file's current `text`. A checkout is often a merge with the
/// base branch, and if that has shifted the lines, the whole file counts as changed.
ChangedLines changed_lines(std::string_view patch, std::string_view text);
/// Reads the output of `git diff`, with any colours and prefixes. Throws an `Error` if the text is
/// not a unified diff.
ChangedFiles changed_files(std::string_view diff);
/// Maps the files to their paths in the sorted `paths`, in case the diff has a different root.
ChangedFiles from_root_of(const ChangedFiles& files, const std::vector<std::string>& paths);

/// Whether the code begins a test, in any common language.
bool begins_a_test(std::string_view code);

/// The blocks that can change what a remaining test does. Leaves out blocks that only add or remove
/// a retry marker, or only delete tests.
std::vector<const EditedBlock*> edits_of_tests(const ChangedLines& changed);

}  // namespace flaky::source
