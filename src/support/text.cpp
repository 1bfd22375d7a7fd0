#include "support/text.hpp"

#include <utf8cpp/utf8.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <iterator>
#include <numeric>
#include <tuple>
#include <utility>

namespace flaky {
namespace {

constexpr char kEscape = '\x1b';

/// The length of the colour code or hyperlink at the start of `text`, which begins with ESC.
std::size_t terminal_escape_length(std::string_view text) {
  if (text.substr(1).starts_with('[')) {
    const auto last = text.find_first_not_of("0123456789:;<=>?", 2);
    return last == std::string_view::npos ? text.size() : last + 1;
  }
  if (text.substr(1).starts_with(']')) {
    const auto last = text.find_first_of("\a\x1b\n", 2);
    if (last != std::string_view::npos && text[last] == '\a') return last + 1;
    if (last != std::string_view::npos && text.substr(last).starts_with("\x1b\\")) return last + 2;
  }
  return 1;
}

/// The length of the control character at the start of valid UTF-8, or 0.
std::size_t control_length(std::string_view text) {
  const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(text[at]); };
  if (text[0] == kEscape) return terminal_escape_length(text);
  if ((byte(0) < 0x20 && text[0] != '\t' && text[0] != '\n') || byte(0) == 0x7f) return 1;
  if (byte(0) == 0xc2 && byte(1) < 0xa0) return 2;
  // U+202A to U+202E override the direction of whatever text follows.
  if (byte(0) == 0xe2 && byte(1) == 0x80 && byte(2) >= 0xaa && byte(2) <= 0xae) return 3;
  return 0;
}

std::string valid_utf8(std::string_view bytes) {
  // utf8cpp throws on a truncated sequence at the end of the text, so pad the end.
  const std::string padded = std::string{bytes} + ' ';
  std::string valid;
  utf8::replace_invalid(padded.begin(), padded.end(), std::back_inserter(valid));
  valid.pop_back();
  return valid;
}

std::string without_case_or_separators(std::string_view word) {
  constexpr std::size_t kLongestCompared = 100;
  std::string plain = lowercase(word.substr(0, kLongestCompared));
  std::erase_if(plain, [](char c) { return c == '-' || c == '_' || c == ' '; });
  return plain;
}

/// Edit distance by insertions and deletions only, so a swap costs no more than a wrong letter.
std::size_t edits_between(std::string_view left, std::string_view right) {
  std::vector<std::size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (const char letter : left) {
    std::size_t diagonal = row[0]++;
    for (std::size_t at = 1; at < row.size(); ++at) {
      const std::size_t edits =
          letter == right[at - 1] ? diagonal : std::min(row[at], row[at - 1]) + 1;
      diagonal = std::exchange(row[at], edits);
    }
  }
  return row.back();
}

bool starts_with_digit(std::string_view text) { return text[0] >= '0' && text[0] <= '9'; }

/// Removes the leading digits and returns them without leading zeros.
std::string_view take_number(std::string_view& text) {
  auto digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
  return digits;
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const auto first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  std::string joined;
  for (const std::string& piece : pieces) {
    if (&piece != pieces.data()) joined += separator;
    joined += piece;
  }
  return joined;
}

std::string join_present(std::vector<std::string> pieces, std::string_view separator) {
  std::erase(pieces, "");
  return join(pieces, separator);
}

std::string join_some(std::vector<std::string> pieces, std::size_t most,
                      std::string_view separator) {
  if (pieces.size() > most) {
    pieces[most] = "and " + std::to_string(pieces.size() - most) + " more";
    pieces.resize(most + 1);
  }
  return join(pieces, separator);
}

bool is_word_byte(char byte) {
  const auto code = static_cast<unsigned char>(byte);
  return std::isalnum(code) != 0 || byte == '_' || code >= 0x80;
}

std::string lowercase(std::string_view text) {
  std::string lower{text};
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string replaced;
  for (auto at = text.find(from); !from.empty() && at != std::string_view::npos;
       at = text.find(from)) {
    replaced.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return replaced.append(text);
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::string clean_text(std::string_view bytes) {
  if (std::ranges::all_of(bytes, [](char c) { return (c >= ' ' && c <= '~') || c == '\n'; })) {
    return std::string{bytes};
  }
  const std::string valid = valid_utf8(bytes);
  std::string clean;
  for (std::string_view rest = valid; !rest.empty();) {
    std::size_t dropped = control_length(rest);
    // A malformed escape must not swallow the first byte of a longer character.
    if (dropped > 1 && rest[0] == kEscape && static_cast<unsigned char>(rest[dropped - 1]) >= 0x80)
      --dropped;
    if (dropped == 0) clean += rest[0];
    rest.remove_prefix(std::max<std::size_t>(dropped, 1));
  }
  return clean;
}

std::string clean_line(std::string_view bytes) {
  std::string line = clean_text(bytes);
  std::ranges::replace_if(
      line, [](char c) { return c == '\n' || c == '\t'; }, ' ');
  return line;
}

std::string truncate(std::string_view text, std::size_t max_bytes) {
  constexpr std::string_view ellipsis = "…";
  if (text.size() <= max_bytes) return std::string{text};
  if (max_bytes < ellipsis.size()) return {};
  std::size_t kept = max_bytes - ellipsis.size();
  while (kept > 0 && (static_cast<unsigned char>(text[kept]) & 0xc0U) == 0x80) --kept;
  return std::string{text.substr(0, kept)}.append(ellipsis);
}

std::string with_commas(std::uint64_t count) {
  std::string digits = std::to_string(count);
  for (auto at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, 1, ',');
  return digits;
}

std::string in_backticks(std::string_view code) { return '`' + replace_all(code, "`", "'") + '`'; }

std::string count_of(std::uint64_t count, std::string_view noun) {
  return with_commas(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

bool is_typo_for(std::string_view typed, std::string_view word) {
  return edits_between(without_case_or_separators(typed), without_case_or_separators(word)) <= 2;
}

std::string nearest_word(std::string_view typed, const std::vector<std::string>& words) {
  const std::string plain = without_case_or_separators(typed);
  return std::ranges::min(words, {}, [&](const std::string& word) {
    const std::string other = without_case_or_separators(word);
    const std::size_t edits = edits_between(plain, other);
    const bool is_slip = is_typo_for(typed, word);
    const bool is_shortened = plain.size() > 2 && contains(other, plain);
    return std::tuple{
        !is_slip, !is_slip && !is_shortened,
        static_cast<double>(edits) / static_cast<double>(plain.size() + other.size())};
  });
}

std::strong_ordering natural_order(std::string_view left, std::string_view right) {
  auto a = left;
  auto b = right;
  while (!a.empty() && !b.empty()) {
    if (starts_with_digit(a) && starts_with_digit(b)) {
      const auto first = take_number(a);
      const auto second = take_number(b);
      if (first.size() != second.size()) return first.size() <=> second.size();
      if (first != second) return first <=> second;
    } else {
      if (a[0] != b[0]) return a.substr(0, 1) <=> b.substr(0, 1);
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.empty() && b.empty() ? left <=> right : a.size() <=> b.size();
}

}  // namespace flaky
