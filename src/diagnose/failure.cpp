#include "diagnose/failure.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

#include "support/ranges.hpp"
#include "support/text.hpp"

namespace flaky::diagnose {
namespace {

constexpr std::size_t kLongestFailureRead = 8000;
constexpr std::size_t kMostFrames = 12;

bool is_pytest_error_line(std::string_view line) { return line.starts_with("E  ") || line == "E"; }

using ValueTokens = std::vector<std::string_view>;

constexpr std::size_t kMostComparisons = 24;
constexpr double kRoundingError = 1e-6;

/// The two values of a comparison. `left` may have other words before it, and `right` after it.
struct Sides {
  std::string_view left;
  std::string_view right;
};

ValueTokens value_tokens(std::string_view text) {
  static const RE2 token{R"((\d+\.\d+(?:[eE][-+]?\d+)?|[\w\x80-\xff]+))", RE2::Latin1};
  ValueTokens tokens;
  re2::StringPiece rest{text};
  for (re2::StringPiece found; RE2::FindAndConsume(&rest, token, &found);) {
    tokens.emplace_back(found.data(), found.size());
  }
  return tokens;
}

std::vector<Sides> comparisons_in(std::string_view words) {
  static const RE2 between{
      R"((?i)(\s*(?:[!=]==?|[<>]=? |\b(?:but (?:was|got|found)|to (?:\w+ly )?(?:be equal to|equal|eql?|be close to|be)|)"
      R"(want(?:ed)?|got|expected|received|actual|is not equal to|to contain exactly[^:]*)\b)\s*:?\s*))",
      RE2::Latin1};
  std::vector<Sides> all;
  re2::StringPiece rest{words};
  for (re2::StringPiece found;
       all.size() < kMostComparisons && RE2::FindAndConsume(&rest, between, &found);) {
    const auto start = static_cast<std::size_t>(found.data() - words.data());
    const std::string_view before = words.substr(0, start);
    const std::string_view after = words.substr(start + found.size());
    all.push_back({before.substr(before.rfind('\n') + 1), after.substr(0, after.find('\n'))});
  }
  return all;
}

/// The text up to the bracket that closes its first value, or all of it.
std::string_view first_value(std::string_view text) {
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '[' || text[at] == '{' || text[at] == '(') ++depth;
    if ((text[at] == ']' || text[at] == '}' || text[at] == ')') && --depth == 0 &&
        text.substr(at + 1).starts_with(' ')) {
      return text.substr(0, at + 1);
    }
  }
  return text;
}

bool same_tokens(ValueTokens left, ValueTokens right) {
  std::ranges::sort(left);
  std::ranges::sort(right);
  return left == right;
}

bool is_reordering(const Sides& sides) {
  const ValueTokens right = value_tokens(first_value(sides.right));
  ValueTokens left = value_tokens(sides.left);
  if (right.size() < 2 || left.size() < right.size()) return false;
  left.erase(left.begin(), left.end() - static_cast<std::ptrdiff_t>(right.size()));
  const std::string_view before =
      trim(sides.left.substr(0, static_cast<std::size_t>(left[0].data() - sides.left.data())));
  const bool amid_a_list = before.ends_with(',') || before.ends_with(", '");
  return !amid_a_list && left != right && same_tokens(left, right);
}

/// Whether a diff adds exactly the tokens that it removes, in another position.
bool diff_only_moves(std::string_view words) {
  static const RE2 heading{R"((?i)^(\+\+|--| ?(expected|actual|received)\b))", RE2::Latin1};
  ValueTokens removed;
  ValueTokens added;
  // Each side with the unchanged lines too, to detect a value that moved past them.
  ValueTokens before;
  ValueTokens after;
  for (const std::string_view raw : split(words, '\n')) {
    const std::string_view line = trim(raw);
    if (line.empty()) continue;
    const bool marked = line[0] == '-' || line[0] == '+';
    if (marked && RE2::PartialMatch({line.data() + 1, line.size() - 1}, heading)) continue;
    for (const std::string_view token : value_tokens(line)) {
      if (marked) (line[0] == '-' ? removed : added).push_back(token);
      if (line[0] != '+') before.push_back(token);
      if (line[0] != '-') after.push_back(token);
    }
  }
  return !removed.empty() && before != after && same_tokens(removed, added);
}

std::optional<double> number_in(std::string_view token) {
  double value = 0;
  const auto [end, error] = std::from_chars(token.data(), token.data() + token.size(), value);
  if (error != std::errc{} || end != token.data() + token.size()) return std::nullopt;
  return std::isfinite(value) ? std::optional{value} : std::nullopt;
}

/// Whether the value is a Unix time from 2014 to 2039, in seconds down to nanoseconds.
bool looks_like_epoch(double value) {
  return std::ranges::any_of(std::initializer_list<double>{1, 1e3, 1e6, 1e9}, [&](double unit) {
    return value > 1.4e9 * unit && value < 2.2e9 * unit;
  });
}

std::string_view signal_of_numbers(std::string_view left, std::string_view right) {
  const auto one = number_in(left);
  const auto other = number_in(right);
  if (!one || !other) return {};
  const double gap = std::abs(*one - *other) / std::max({std::abs(*one), std::abs(*other), 1e-3});
  if (looks_like_epoch(*one) && looks_like_epoch(*other) && gap < 1e-3) return "timestamps";
  const bool fractional = contains(left, ".") || contains(right, ".");
  return fractional && gap > 0 && gap < kRoundingError ? "nearly-equal" : "";
}

/// Compares the last token on the left with the first on the right, or else the first pair that
/// differs.
std::string_view signal_of_values(const ValueTokens& left, const ValueTokens& right) {
  if (left.empty() || right.empty()) return {};
  if (const auto signal = signal_of_numbers(left.back(), right.front()); !signal.empty()) {
    return signal;
  }
  if (left.size() < right.size()) return {};
  const auto [one, other] = std::mismatch(left.end() - static_cast<std::ptrdiff_t>(right.size()),
                                          left.end(), right.begin());
  return one == left.end() ? "" : signal_of_numbers(*one, *other);
}

/// A diff's first removed and first added line, as the two sides.
std::optional<Sides> first_changed_lines(std::string_view words) {
  Sides sides;
  for (const std::string_view raw : split(words, '\n')) {
    const std::string_view line = trim(raw);
    if (line.find_first_of("0123456789") == std::string_view::npos || contains(line, "xpected") ||
        contains(line, "Received")) {
      continue;
    }
    if (line[0] == '-' && sides.left.empty()) sides.left = line;
    if (line[0] == '+' && sides.right.empty()) sides.right = line;
  }
  return sides.left.empty() || sides.right.empty() ? std::nullopt : std::optional{sides};
}

}  // namespace

std::string Failure::words() const {
  static const RE2 frame_or_code{
      R"(^\s*(at |from \S+:\d|File ".*", line |# \S+:\d|>? *\d+ ?\||\||Failure/Error:|)"
      R"(Error Trace:|Test:\s|=== |--- (FAIL|PASS)|\S+\.go:\d+( \+0x\w+)?$|[\w./*()-]+\(.*0x.*\)$|)"
      "\xe2\x9d\xaf)",
      RE2::Latin1};
  static const RE2 python_frame{R"(^\s*File ".*", line )", RE2::Latin1};
  const auto lines = split(std::string_view{trace}.substr(0, kLongestFailureRead), '\n');
  const bool pytest = std::ranges::any_of(lines, is_pytest_error_line);
  std::string text = message.substr(0, kLongestFailureRead) + '\n';
  bool source_follows = false;
  for (std::string_view line : lines) {
    const re2::StringPiece piece{line};
    const bool quoted = source_follows && line.starts_with("    ");
    source_follows = RE2::PartialMatch(piece, python_frame);
    if (pytest ? !is_pytest_error_line(line) : quoted || RE2::PartialMatch(piece, frame_or_code)) {
      continue;
    }
    if (pytest) line.remove_prefix(1);
    text.append(line) += '\n';
  }
  return text;
}

std::vector<Frame> Failure::frames() const {
  static const RE2 place{
      R"(([\w@./\\-]+\.(?:py|[cm]?[jt]sx?|java|go|rb|rs))(?:", line |:)(\d{1,7}))", RE2::Latin1};
  static const RE2 foreign{
      R"(node_modules|(site|dist)-packages|/gems/|/pkg/mod/|/lib/(python|ruby)|go[\w.-]*/src/)",
      RE2::Latin1};
  std::vector<Frame> frames;
  for (const std::string* text : {&trace, &message}) {
    re2::StringPiece rest{text->data(), std::min(text->size(), kLongestFailureRead)};
    for (Frame frame; frames.size() < kMostFrames &&
                      RE2::FindAndConsume(&rest, place, &frame.path, &frame.line);) {
      std::ranges::replace(frame.path, '\\', '/');
      const bool known = std::ranges::any_of(frames, [&](const Frame& earlier) {
        return earlier.line == frame.line && earlier.path == frame.path;
      });
      if (!known && !RE2::PartialMatch(frame.path, foreign)) frames.push_back(frame);
    }
  }
  return frames;
}

std::string Failure::quoted_python() const {
  std::string code;
  for (const std::string_view line : split(trace, '\n')) {
    if (is_pytest_error_line(line)) return code;
    const bool starts = line.starts_with("    def ") || line.starts_with("    async def ");
    if ((starts || !code.empty()) && line.size() > 4) code.append(line.substr(4)) += '\n';
  }
  return {};
}

std::vector<std::string_view> comparison_signals(std::string_view words) {
  std::vector<std::string_view> signals;
  const auto add = [&](std::string_view signal) {
    if (!signal.empty() && !is_among(signal, signals)) {
      signals.push_back(signal);
    }
  };
  std::vector<Sides> comparisons = comparisons_in(words);
  if (const auto changed = first_changed_lines(words)) comparisons.push_back(*changed);
  for (const Sides& sides : comparisons) {
    if (is_reordering(sides)) add("reordered");
    add(signal_of_values(value_tokens(sides.left), value_tokens(sides.right)));
  }
  if (diff_only_moves(words)) add("reordered");
  return signals;
}

}  // namespace flaky::diagnose
