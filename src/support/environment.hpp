#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <string_view>

#include "support/system.hpp"

namespace flaky {

/// On Windows, `Path` and `PATH` are one variable.
struct VariableOrder {
  using is_transparent = void;

  bool operator()(std::string_view a, std::string_view b) const {
    if constexpr (kSystem.is_posix) return a < b;
    const auto upper = [](char c) { return c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c; };
    return std::ranges::lexicographical_compare(a, b, {}, upper, upper);
  }
};

/// Environment variables as a value.
struct Environment {
  std::map<std::string, std::string, VariableOrder> variables;

  /// Empty when unset.
  [[nodiscard]] std::string get(std::string_view name) const {
    const auto found = variables.find(name);
    return found == variables.end() ? std::string{} : found->second;
  }

  /// The user's home folder. Empty when unset.
  [[nodiscard]] std::string home() const { return fs::path{get(kSystem.home_variable)}; }
};

Environment process_environment();

}  // namespace flaky
