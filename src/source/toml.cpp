#include "source/toml.hpp"

#include <toml++/toml.h>

#include <sstream>

#include "support/error.hpp"

namespace flaky::source {

json::value parse_toml(std::string_view text) {
  try {
    std::ostringstream converted;
    converted << toml::json_formatter{toml::parse(text)};
    return parse_json(converted.str(), "TOML");
  } catch (const toml::parse_error&) {
    return nullptr;
  } catch (const Error&) {
    return nullptr;
  }
}

}  // namespace flaky::source
