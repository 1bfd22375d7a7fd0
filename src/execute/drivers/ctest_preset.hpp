#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "execute/driver.hpp"
#include "support/json.hpp"

namespace flaky::execute {

/// The test preset that a command names, if any, with all that it inherits.
class CtestPreset {
 public:
  explicit CtestPreset(const DriverSetting& setting);

  /// Null where it is not set. `path` is as for `json_at`.
  [[nodiscard]] json::value field(std::string_view path) const;
  /// With its macros expanded. Empty where it is not set, or has a macro that is not known here.
  [[nodiscard]] std::string file_name(std::string_view path) const;

 private:
  /// The one that prevails comes first.
  std::vector<json::value> chain_;
  std::map<std::string, std::string> macros_;
};

}  // namespace flaky::execute
