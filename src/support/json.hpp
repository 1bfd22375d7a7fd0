#pragma once

#include <boost/json.hpp>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace flaky {

namespace json = boost::json;

inline constexpr std::size_t kJsonDepth = 256;

/// Allows a byte-order mark. Throws an `Error` that names `source` and the line.
json::value parse_json(std::string_view text, std::string_view source,
                       std::size_t max_depth = kJsonDepth);
/// Null for text that is not valid JSON.
json::value json_or_null(std::string_view text);
/// Indented by two spaces, with a final line feed.
std::string pretty_json(const json::value& value);

/// A JSON array of the first `limit` items, each passed through `convert` (a function or member).
json::array json_list(const auto& items, const auto& convert, std::size_t limit = SIZE_MAX) {
  json::array list;
  for (const auto& item : items) {
    if (list.size() == limit) break;
    list.emplace_back(std::invoke(convert, item));
  }
  return list;
}

// Lenient readers. `path` is a key, or keys joined by '/'. What is missing or of another type reads
// as null or empty.
const json::value& json_at(const json::value& value, std::string_view path);
std::string_view json_view(const json::value& value, std::string_view path);
std::string json_text(const json::value& value, std::string_view path);
std::optional<std::int64_t> json_integer(const json::value& value, std::string_view path);
std::optional<double> json_number(const json::value& value, std::string_view path);
bool json_flag(const json::value& value, std::string_view path);
const json::array& json_array(const json::value& value, std::string_view path);

}  // namespace flaky
