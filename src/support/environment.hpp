#pragma once

#include <map>
#include <string>
#include <string_view>

namespace flaky {

/// Environment variables as a value.
struct Environment {
  std::map<std::string, std::string, std::less<>> variables;

  /// Empty when unset.
  [[nodiscard]] std::string get(std::string_view name) const {
    const auto found = variables.find(name);
    return found == variables.end() ? std::string{} : found->second;
  }
};

Environment process_environment();

}  // namespace flaky
