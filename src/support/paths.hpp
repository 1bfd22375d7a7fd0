#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/filesystem.hpp"

/// Paths: what is at one, and patterns for them.
namespace flaky {

// These follow links, and treat a path that cannot be examined as missing.

inline fs::file_status status_of(const fs::path& path) {
  std::error_code unknown;
  return fs::status(path, unknown);
}
inline bool is_there(const fs::path& path) { return exists(status_of(path)); }
inline bool is_folder(const fs::path& path) { return is_directory(status_of(path)); }
inline bool is_file(const fs::path& path) { return is_regular_file(status_of(path)); }

/// The nearest folder at or above `folder` that has a `.git`, excluding the file system's root.
inline std::optional<fs::path> clone_holding(fs::path folder) {
  for (; folder.has_relative_path(); folder = folder.parent_path()) {
    if (is_there(folder / ".git")) return folder;
  }
  return std::nullopt;
}

enum class LetterCase : std::uint8_t { exact, ignored };

/// A shell's wildcards: `*`, `?` and `[a-z]`, which a backslash escapes. They match slashes too.
bool matches_wildcard(const std::string& pattern, const std::string& text,
                      LetterCase letter_case = LetterCase::exact);

/// A pattern for paths that are written with slashes.
class PathGlob {
 public:
  /// A segment is `**`, for any number of names, or else matches one name as a wildcard or
  /// literally: `[id]` matches both `i` and `[id]`.
  explicit PathGlob(std::vector<std::string> segments) : segments_{std::move(segments)} {}

  [[nodiscard]] bool matches(std::string_view path) const;
  /// False where neither the folder nor anything in it can match.
  [[nodiscard]] bool may_match_within(std::string_view folder) const;
  [[nodiscard]] bool has_segment(std::string_view segment) const;

 private:
  /// Element `n` says whether the first `n` segments match the whole path.
  [[nodiscard]] std::vector<bool> matching_prefixes(std::string_view path) const;

  std::vector<std::string> segments_;
};

}  // namespace flaky
