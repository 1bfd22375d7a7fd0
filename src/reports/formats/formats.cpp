#include "reports/formats/formats.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "support/error.hpp"
#include "support/text.hpp"

namespace flaky::reports {
namespace {

/// The parser is recursive, so --max-depth cannot exceed this.
constexpr std::uint64_t kDeepestJson = 2000;

/// JavaScript leaves half a surrogate pair when it truncates a message, and the parser rejects
/// that.
std::string without_lone_surrogates(std::string_view text) {
  const auto half = [&](std::size_t at, std::string_view digits) {
    return at + 6 <= text.size() && lowercase(text.substr(at, 3)) == "\\ud" &&
           digits.find(text[at + 3]) != std::string_view::npos;
  };
  std::string repaired{text};
  for (auto at = text.find('\\'); at != std::string_view::npos; at = text.find('\\', at + 2)) {
    if (half(at, "89abAB") && half(at + 6, "cdefCDEF")) {
      at += 6;
    } else if (half(at, "89abcdefABCDEF")) {
      repaired.replace(at + 2, 4, "fffd");
    }
  }
  return repaired;
}

}  // namespace

json::value parse_report_json(std::string_view text, const Limits& limits, std::size_t first_line) {
  text = without_bom(text);
  const std::uint64_t depth = std::min(limits.depth, kDeepestJson);
  json::parse_options options;
  options.max_depth = depth;
  options.allow_invalid_utf8 = true;
  json::parser parser{{}, options};
  boost::system::error_code error;
  const auto parse = [&](std::string_view whole) {
    parser.reset(json::make_shared_resource<json::monotonic_resource>());
    return parser.write(whole.data(), whole.size(), error);
  };
  std::size_t read = parse(text);
  if (error && error != json::error::too_deep && error != json::error::incomplete) {
    read = parse(without_lone_surrogates(text));
  }
  if (!error) return parser.release();
  if (error == json::error::too_deep) {
    throw Error{
        fmt::format("It nests deeper than {} levels; --max-depth raises the limit, for "
                    "JSON up to {}.",
                    depth, kDeepestJson)};
  }
  if (error == json::error::incomplete) throw Error{"It is cut off: the JSON does not end."};
  throw Error{fmt::format(
      "It is not valid JSON at line {}: {}.",
      first_line + static_cast<std::size_t>(std::ranges::count(text.substr(0, read), '\n')),
      error.message())};
}

float json_seconds(const json::value& value, std::string_view path) {
  return duration(json_number(value, path).value_or(0) / 1000);
}

std::optional<Timestamp> json_time(const json::value& value, std::string_view path) {
  const double milliseconds = json_number(value, path).value_or(0);
  if (milliseconds <= 0 || milliseconds >= 1e15) return std::nullopt;
  return Timestamp{Timestamp::duration{static_cast<std::int64_t>(milliseconds)}};
}

}  // namespace flaky::reports
