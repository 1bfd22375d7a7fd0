#include "evaluation/task.hpp"

#include <fmt/format.h>

#include "diagnose/causes.hpp"
#include "support/text.hpp"

namespace flaky::evaluation {
namespace {

std::optional<bool> yes_or_no_in(const json::value& value) {
  const std::string word = lowercase(value.is_string() ? json_text(value, "") : serialize(value));
  if (word == "true" || word == "1" || word == "flaky") return true;
  if (word == "false" || word == "0" || word == "not-flaky" || word == "non-flaky") return false;
  return std::nullopt;
}

}  // namespace

std::optional<std::string> flaky_label(const json::value& record) {
  const json::value& given = json_at(record, "flaky");
  std::optional<bool> flaky = yes_or_no_in(given.is_null() ? json_at(record, "label") : given);
  if (!flaky && !given.is_null()) {
    throw Error{fmt::format("\"flaky\" must be true or false, not {}.",
                            flaky::truncate(serialize(given), 40))};
  }
  if (!flaky && diagnose::cause_named(json_text(record, "label"))) flaky = true;
  if (!flaky) return std::nullopt;
  return std::string{*flaky ? kFlakyLabel : kNotFlakyLabel};
}

std::optional<std::string> cause_label(const json::value& record) {
  for (const char* key : {"cause", "category", "label"}) {
    const std::string name = json_text(record, key);
    if (name.empty() || yes_or_no_in(json_at(record, key))) continue;
    auto cause = diagnose::cause_named(name);
    if (!cause) {
      throw Error{fmt::format("\"{}\" is not a cause; docs/causes.md lists them.",
                              flaky::truncate(name, 40))};
    }
    return *cause == kUnknownCause ? std::nullopt : cause;
  }
  return std::nullopt;
}

}  // namespace flaky::evaluation
