#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace flaky {

enum class LetterCase : std::uint8_t { exact, ignored };

/// A shell's wildcards: `*`, `?` and `[a-z]`, which a backslash escapes. They match slashes too.
bool matches_wildcard(const std::string& pattern, const std::string& text,
                      LetterCase letter_case = LetterCase::exact);

/// A pattern for paths that are written with slashes.
class PathGlob {
 public:
  /// Each segment is `**` for any number of names, or else matches one name, as a wildcard or
  /// letter for letter: `[id]` matches both `i` and `[id]`.
  explicit PathGlob(std::vector<std::string> segments) : segments_{std::move(segments)} {}

  [[nodiscard]] bool matches(std::string_view path) const;
  /// False where neither the folder nor anything in it can match.
  [[nodiscard]] bool may_match_within(std::string_view folder) const;
  [[nodiscard]] bool has_segment(std::string_view segment) const;

 private:
  /// For each count of leading segments, from none to all, whether they match the path.
  [[nodiscard]] std::vector<bool> matching_prefixes(std::string_view path) const;

  std::vector<std::string> segments_;
};

}  // namespace flaky
