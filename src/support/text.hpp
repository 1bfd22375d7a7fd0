#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace flaky {

std::string_view trim(std::string_view text);
/// Keeps empty pieces.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);
/// Leaves out empty pieces.
std::string join_present(std::vector<std::string> pieces, std::string_view separator);
/// At most `most` pieces, and then "and 3 more".
std::string join_some(std::vector<std::string> pieces, std::size_t most,
                      std::string_view separator);
std::string lowercase(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
inline bool contains(std::string_view text, std::string_view piece) {
  return text.find(piece) != std::string_view::npos;
}
/// A letter, a digit, "_", or any byte of a character outside ASCII.
bool is_word_byte(char byte);
/// Without a UTF-8 byte-order mark at its start.
inline std::string_view without_bom(std::string_view text) {
  return text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
}
/// The whole text as a decimal integer.
std::optional<std::int64_t> parse_integer(std::string_view text);

/// Valid UTF-8 with no terminal escapes, and no control characters but tab and line feed.
std::string clean_text(std::string_view bytes);
/// As `clean_text`, with tabs and line feeds as spaces.
std::string clean_line(std::string_view bytes);
/// At most `max_bytes`, cut between characters and ending in an ellipsis if cut.
std::string truncate(std::string_view text, std::size_t max_bytes);

/// Wraps code in backticks. Backticks inside it become apostrophes.
std::string in_backticks(std::string_view code);

/// "1 test", "2,500 tests".
std::string count_of(std::uint64_t count, std::string_view noun);
/// "2,500".
std::string with_commas(std::uint64_t count);

/// Whether `typed` is a likely typo for `word`: at most two edits, ignoring case and separators.
bool is_typo_for(std::string_view typed, std::string_view word);
/// The word that `typed` most likely means. `words` must not be empty.
std::string nearest_word(std::string_view typed, const std::vector<std::string>& words);

/// Orders `run-2` before `run-10`. Equal only for equal text.
std::strong_ordering natural_order(std::string_view left, std::string_view right);

}  // namespace flaky
