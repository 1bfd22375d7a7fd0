#pragma once

#include <boost/json.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace flaky {

namespace json = boost::json;

/// Allows a byte-order mark. Throws an `Error` that names `source` and the line.
json::value parse_json(std::string_view text, std::string_view source, std::size_t max_depth = 256);
/// Indented by two spaces, with a final line feed.
std::string pretty_json(const json::value& value);

// Lenient readers. `path` is a key, or keys joined by '/'. What is missing or of another type reads
// as null or empty.
const json::value& json_at(const json::value& value, std::string_view path);
std::string json_text(const json::value& value, std::string_view path);
std::optional<std::int64_t> json_integer(const json::value& value, std::string_view path);
std::optional<double> json_number(const json::value& value, std::string_view path);
bool json_flag(const json::value& value, std::string_view path);
const json::array& json_array(const json::value& value, std::string_view path);

}  // namespace flaky
