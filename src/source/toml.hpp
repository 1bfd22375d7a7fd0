#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "support/json.hpp"

namespace flaky::source {

/// A TOML document as a JSON object, or null if it is malformed.
json::value parse_toml(std::string_view text);

/// A top-level key.
struct TomlEntry {
  std::string key;
  std::uint32_t line = 0;
  /// Null for what JSON cannot hold.
  json::value value;
};

struct TomlSyntaxError {
  std::uint32_t line = 0;
  std::string description;
};

/// In the order of their lines.
std::variant<std::vector<TomlEntry>, TomlSyntaxError> read_toml_entries(std::string_view text);

}  // namespace flaky::source
