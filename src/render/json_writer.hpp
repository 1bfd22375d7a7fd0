#pragma once

#include <fmt/format.h>

#include <cmath>
#include <concepts>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "support/json.hpp"

namespace flaky::render {

/// A streaming JSON writer. Building a tree for 50,000 tests would cost more than judging them.
class JsonWriter {
 public:
  JsonWriter& open(char bracket) {
    raw({&bracket, 1});
    needs_comma_ = false;
    return *this;
  }
  JsonWriter& close(char bracket) {
    text_ += bracket;
    needs_comma_ = true;
    return *this;
  }
  JsonWriter& new_line(std::size_t indent) {
    text_.append(needs_comma_ ? ",\n" : "\n").append(indent, ' ');
    needs_comma_ = false;
    return *this;
  }
  /// `name` must need no escaping.
  JsonWriter& key(std::string_view name) {
    raw("\"").text_.append(name).append("\": ");
    needs_comma_ = false;
    return *this;
  }
  /// A value that is JSON already.
  JsonWriter& raw(std::string_view json_text) {
    if (needs_comma_) text_ += ", ";
    text_ += json_text;
    needs_comma_ = true;
    return *this;
  }

  JsonWriter& value(std::string_view text) {
    unsigned special = 0;
    for (const unsigned char c : text)
      special |= static_cast<unsigned>(c < ' ') | static_cast<unsigned>(c == '"') |
                 static_cast<unsigned>(c == '\\');
    if (special != 0) return raw(json::serialize(json::string_view{text}));
    return plain(text);
  }
  /// Text that is known to need no escaping.
  JsonWriter& plain(std::string_view text) {
    raw("\"").text_.append(text) += '"';
    return *this;
  }
  JsonWriter& value(std::same_as<bool> auto flag) { return raw(flag ? "true" : "false"); }
  template <std::integral Integer>
    requires(!std::same_as<Integer, bool>)
  JsonWriter& value(Integer number) {
    return raw(fmt::format_int{number}.c_str());
  }
  JsonWriter& value(double number) {
    return raw(std::isfinite(number) ? fmt::to_string(std::round(number * 1e4) / 1e4) : "null");
  }
  JsonWriter& value(const std::vector<std::string>& texts) {
    open('[');
    for (const std::string& text : texts) value(text);
    return close(']');
  }
  /// Writes a value on one line, with plain decimals in place of Boost's exponents.
  JsonWriter& tree(const json::value& content) {
    if (content.is_double()) return value(content.get_double());
    if (!content.is_object()) return raw(json::serialize(content));
    open('{');
    for (const auto& part : content.get_object()) key(part.key()).tree(part.value());
    return close('}');
  }
  JsonWriter& member(std::string_view name, const auto& content) {
    return key(name).value(content);
  }

  /// Flushes the buffered text to `stream`, if there is at least `least_bytes` of it.
  void drain(std::ostream& stream, std::size_t least_bytes = 0) {
    if (text_.size() < least_bytes) return;
    stream << text_;
    text_.clear();
  }
  [[nodiscard]] std::string text() && { return std::move(text_); }

 private:
  std::string text_;
  bool needs_comma_ = false;
};

}  // namespace flaky::render
