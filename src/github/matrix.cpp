#include "github/matrix.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include "crypto/sha256.hpp"
#include "support/error.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

namespace flaky::github {
namespace {

constexpr std::size_t kLongestVariant = 120;
constexpr std::size_t kDeepestMatrix = 16;

enum class MatrixKey : std::uint8_t { variant, shard, shard_total };

MatrixKey kind_of_key(std::string_view key, std::string_view value) {
  static const RE2 always{R"((?i)shard|chunk|split|partition|slice)"};
  static const RE2 with_number{
      R"((?i)index|total|count|group|batch|bucket|worker|container|runner|parallel|(^|[-_])(part|job|ci.?node))"};
  static const RE2 number{R"(\d+(/\d+)?)"};
  static const RE2 total{R"((?i)total|count|^num.?(shards|chunks|splits)|^splits$)"};
  const std::string name{key};
  if (!RE2::PartialMatch(name, always) &&
      !(RE2::PartialMatch(name, with_number) && RE2::FullMatch(std::string{value}, number))) {
    return MatrixKey::variant;
  }
  return RE2::PartialMatch(name, total) ? MatrixKey::shard_total : MatrixKey::shard;
}

std::string matrix_text(std::string_view key, const json::value& value) {
  if (value.is_string()) return std::string{trim(clean_line(value.get_string()))};
  if (value.is_bool()) return value.get_bool() ? clean_line(key) : "";
  if (value.is_double()) return fmt::format("{}", value.get_double());
  return value.is_null() ? "" : json::serialize(value);
}

struct LegParts {
  std::vector<std::string> variant;
  std::vector<std::string> shard;

  /// The parser has bounded the depth.
  void add(const std::string& key, const json::value& value) {
    if (const auto* fields = value.if_object()) {
      // An entry that has a name is known by it, whatever paths and flags it carries.
      const bool named = !key.empty() && fields->contains("name");
      for (const auto& field : *fields) {
        if (named && field.key() != "name") continue;
        add(key.empty() ? std::string{field.key()} : key + "-" + std::string{field.key()},
            field.value());
      }
    } else if (const auto* items = value.if_array()) {
      for (const json::value& item : *items) add(key, item);
    } else if (const std::string text = matrix_text(key, value); !text.empty()) {
      const MatrixKey kind = kind_of_key(key, text);
      if (kind == MatrixKey::variant) variant.push_back(text);
      if (kind == MatrixKey::shard) shard.push_back(text.substr(0, text.find('/')));
    }
  }
};

}  // namespace

collect::Leg leg_of(std::string_view matrix) {
  matrix = trim(matrix);
  if (matrix == "null") return {};
  if (!matrix.starts_with('{')) return {truncate(clean_line(matrix), kLongestVariant)};
  LegParts parts;
  try {
    parts.add("", parse_json(matrix, "The matrix", kDeepestMatrix));
  } catch (const Error& error) {
    throw UsageError{fmt::format("{} Give the input 'variant' a plain name.", error.what())};
  }
  std::string variant = join(parts.variant, "-");
  if (variant.size() > kLongestVariant) {  // Legs may differ only in what is cut off.
    variant = truncate(variant, kLongestVariant - 8) + sha256(variant).substr(0, 8);
  }
  return {variant, join(parts.shard, "-")};
}

}  // namespace flaky::github
