#include "reports/formats/xml.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <new>
#include <optional>

#include "support/error.hpp"
#include "support/text.hpp"

namespace flaky::reports::xml {
namespace {

constexpr auto kNowhere = std::string_view::npos;

/// The position of the '>' that ends the tag at `at`; a value in quotes may hold one too.
std::size_t tag_end(std::string_view bytes, std::size_t at) {
  const auto first = bytes.find('>', at);
  if (first == kNowhere) return first;
  // Fast path: a value cannot contain '<', so if '<' comes next, this '>' ends the tag.
  auto next = first + 1;
  while (next < bytes.size() && static_cast<unsigned char>(bytes[next]) <= ' ') ++next;
  if (next == bytes.size() || bytes[next] == '<') return first;
  for (; at < bytes.size(); ++at) {
    if (bytes[at] == '>') return at;
    if (bytes[at] == '"' || bytes[at] == '\'') at = bytes.find(bytes[at], at + 1);
    if (at == kNowhere) break;
  }
  return kNowhere;
}

/// Runs before the parser, whose tree for deeply nested tags takes twenty times the file's size.
void check_depth(std::string_view bytes, std::uint64_t limit) {
  std::uint64_t depth = 0;
  for (auto at = bytes.find('<'); at != kNowhere && at + 1 < bytes.size();
       at = bytes.find('<', at)) {
    const char kind = bytes[++at];
    if (kind == '/') {
      depth -= depth > 0 ? 1 : 0;
    } else if (kind == '!') {
      if (bytes.substr(at).starts_with("![CDATA[")) {
        at = bytes.find("]]>", at);
      } else if (bytes.substr(at).starts_with("!--")) {
        at = bytes.find("-->", at);
      }
    } else if (kind != '?') {
      if (depth >= limit) {
        throw Error{
            fmt::format("It nests deeper than {} levels; --max-depth raises the limit.", limit)};
      }
      at = tag_end(bytes, at);
      if (at != kNowhere && bytes[at - 1] != '/') ++depth;
    }
  }
}

/// Tests may print NUL, which stops the parser or silently truncates a value. Replace it with
/// another control character, which `clean_text` removes later.
void replace_nuls(std::string& bytes) {
  const std::string_view view = bytes;
  for (auto at = view.find('\0'); at != kNowhere; at = view.find('\0', at)) bytes[at] = '\1';
  for (auto at = view.find("&#"); at != kNowhere; at = view.find("&#", at + 2)) {
    const auto digits = at + (bytes[at + 2] == 'x' ? 3 : 2);
    const auto end = view.find_first_not_of('0', digits);
    if (end != kNowhere && end > digits && bytes[end] == ';') bytes[end - 1] = '1';
  }
}

pugi::xml_encoding encoding_of(std::string_view bytes) {
  // pugixml does not know the name Windows-1252, which has nearly the same letters as Latin-1.
  const std::string declaration =
      lowercase(bytes.substr(0, std::min<std::size_t>(bytes.find('>'), 100)));
  return contains(declaration, "windows-1252") ? pugi::encoding_latin1 : pugi::encoding_auto;
}

/// The fast path for durations, of which there is one per test: digits and at most one point.
std::optional<double> plain_decimal(std::string_view text) {
  if (text.size() > 18) return std::nullopt;
  std::int64_t digits = 0;
  std::int64_t scale = 0;
  for (const char letter : text) {
    if (letter >= '0' && letter <= '9') {
      digits = digits * 10 + (letter - '0');
      scale *= 10;
    } else if (letter == '.' && scale == 0) {
      scale = 1;
    } else {
      return std::nullopt;
    }
  }
  return static_cast<double>(digits) / static_cast<double>(scale == 0 ? 1 : scale);
}

double decimal(std::string_view text) {
  std::array<char, 40> plain{};
  if (text.size() > plain.size()) return 0;
  // Of commas and points, the last is the decimal mark and the others group thousands.
  const auto mark = text.find_last_of(",.");
  std::size_t length = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (at == mark) {
      plain[length++] = '.';
    } else if (text[at] != ',' && text[at] != '.' && text[at] != ' ') {
      plain[length++] = text[at];
    }
  }
  double value = 0;
  std::from_chars(plain.data(), plain.data() + length, value);
  return value;
}

}  // namespace

std::shared_ptr<pugi::xml_document> parse(std::string& bytes, bool is_utf8, const Limits& limits) {
  check_depth(bytes, limits.depth);
  replace_nuls(bytes);
  const bool ends_in_tag = trim(bytes).ends_with('>');
  auto document = std::make_shared<pugi::xml_document>();
  const auto result =
      document->load_buffer_inplace(bytes.data(), bytes.size(), pugi::parse_default,
                                    is_utf8 ? pugi::encoding_utf8 : encoding_of(bytes));
  if (result.status == pugi::status_out_of_memory) throw std::bad_alloc{};
  if (result.status == pugi::status_ok) return document;
  const auto offset = static_cast<std::size_t>(result.offset);
  if (!ends_in_tag || offset + 1 >= bytes.size()) {
    throw Error{"It is cut off: the XML ends before its elements are closed."};
  }
  throw Error{fmt::format("It is not well-formed XML near byte {}: {}.", with_commas(offset),
                          lowercase(result.description()))};
}

std::string_view text(Node node, Report& report) {
  std::string_view first;
  std::string joined;
  for (const Node child : node.children()) {
    const std::string_view piece = child.value();
    if (first.empty()) {
      first = piece;
    } else if (!piece.empty()) {
      joined.append(joined.empty() ? first : std::string_view{}).append(piece);
    }
  }
  return joined.empty() ? first : report.keep(std::move(joined));
}

float seconds(std::string_view text) {
  if (const auto plain = plain_decimal(text)) return duration(*plain);
  double total = 0;
  for (const std::string_view part : split(text.substr(0, 64), ':')) {
    total = total * 60 + decimal(part);
  }
  return duration(total);
}

}  // namespace flaky::reports::xml
