#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace flaky::source {

/// A YAML value that can be written again with the same meaning: `3.10` stays a number, and
/// `"3.10"` stays text.
struct Yaml {
  enum class Kind : std::uint8_t { scalar, list, map };

  Kind kind = Kind::scalar;
  /// This value's key in the map that holds it.
  std::string key;
  std::string text;
  /// A scalar without quotes, which may stand for a number, a truth value or null.
  bool is_plain = false;
  /// The comment after a plain scalar, such as the version beside a pinned action.
  std::string comment;
  /// The items of a list or a map, in order.
  std::vector<Yaml> items;

  /// An empty scalar where there is no such key.
  const Yaml& operator[](std::string_view name) const;
  [[nodiscard]] bool has(std::string_view name) const;
  [[nodiscard]] bool empty() const { return text.empty() && items.empty(); }

  /// Sets a key, turning this value into a map. An existing key keeps its position.
  Yaml& set(std::string name, Yaml value);
  Yaml& set(std::string name, std::string value) {
    return set(std::move(name), Yaml{.text = std::move(value)});
  }
  /// Sets every key of `other`.
  Yaml& merge(const Yaml& other);
  void erase(std::string_view name);
};

/// The first document, with its aliases expanded. Throws an `Error` that names `source` and the
/// line.
Yaml parse_yaml(std::string_view text, std::string_view source);

/// A map or a list in block style, with each line indented by `indent` spaces.
std::string yaml_text(const Yaml& value, std::size_t indent = 0);

}  // namespace flaky::source
