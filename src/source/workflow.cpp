#include "source/workflow.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "support/text.hpp"

namespace flaky::source {
namespace {

/// Whether `value` has all that `pattern` names.
bool fits_pattern(const Yaml& value, const Yaml& pattern) {
  if (pattern.kind == Yaml::Kind::list) return yaml_text(value) == yaml_text(pattern);
  return value.text == pattern.text && std::ranges::all_of(pattern.items, [&](const Yaml& part) {
           return fits_pattern(value[part.key], part);
         });
}

}  // namespace

Yaml run_defaults(const Yaml& workflow, const Yaml& job) {
  return Yaml{}.merge(workflow["defaults"]["run"]).merge(job["defaults"]["run"]);
}

std::vector<Yaml> matrix_legs(const Yaml& matrix) {
  constexpr std::size_t kMostCombinations = 4096;
  std::vector<Yaml> legs;
  for (const Yaml& axis : matrix.items) {
    if (axis.kind != Yaml::Kind::list) return {};
    if (axis.key == "include" || axis.key == "exclude") continue;
    if (legs.empty()) legs.emplace_back();
    if (legs.size() * axis.items.size() > kMostCombinations) return {};
    std::vector<Yaml> longer;
    for (const Yaml& leg : legs) {
      for (const Yaml& value : axis.items) longer.push_back(Yaml{leg}.set(axis.key, value));
    }
    legs = std::move(longer);
  }
  for (const Yaml& excluded : matrix["exclude"].items)
    std::erase_if(legs, [&](const Yaml& leg) { return fits_pattern(leg, excluded); });
  // An `include` entry extends each combination that it does not conflict with, or else adds a new
  // one.
  const std::size_t combinations = legs.size();
  for (const Yaml& included : matrix["include"].items) {
    bool extended = false;
    for (std::size_t at = 0; at < combinations; ++at) {
      const auto agrees = [&](const Yaml& value) {
        return !matrix.has(value.key) || fits_pattern(legs[at][value.key], value);
      };
      if (!std::ranges::all_of(included.items, agrees)) continue;
      legs[at].merge(included);
      extended = true;
    }
    if (!extended) legs.push_back(included);
  }
  return legs;
}

std::string with_values(std::string_view text, const Yaml& contexts) {
  static const RE2 next{R"((?s)(.*?)(\$\{\{\s*([\w.-]+)\s*\}\}))"};
  re2::StringPiece rest{text.data(), text.size()};
  std::string filled;
  for (std::string before, whole, path; RE2::Consume(&rest, next, &before, &whole, &path);) {
    const Yaml* value = &contexts;
    for (const std::string_view name : split(path, '.'))
      value = value != nullptr && value->has(name) ? &(*value)[name] : nullptr;
    filled += before + (value != nullptr ? value->text : whole);
  }
  return filled.append(rest.data(), rest.size());
}

}  // namespace flaky::source
