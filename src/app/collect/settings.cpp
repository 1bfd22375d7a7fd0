#include "app/collect/settings.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "app/common_options.hpp"
#include "support/digest.hpp"
#include "support/error.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

namespace flaky::app {
namespace collect {
namespace {

constexpr int kMostDays = 36'500;
constexpr std::size_t kLongestVariant = 120;
constexpr std::size_t kDeepestMatrix = 16;
/// Enough to tell a recovered test from a healthy one, and to release one from quarantine.
constexpr int kWindowsKept = 3;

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
}  // namespace collect

OptionList keep_option() {
  return {{"keep-days", "N", "90", "Drop runs that are this much older than the newest."}};
}

Days read_keep(const Options& options) {
  return Days{options.integer("keep-days", 1, collect::kMostDays)};
}

OptionList artifact_options(std::uint64_t request_budget) {
  return concat(
      {{{.name = "artifacts",
         .value = "PATTERN",
         .fallback = "*junit*\n*test-result*\n*test-report*",
         .help = "Names of the artifacts that hold reports; a leading ! leaves some out.",
         .repeatable = true},
        {"history-branch", "NAME", "", "The branch that also keeps the history."},
        {"request-budget", "N", std::to_string(request_budget),
         "The most requests to spend on earlier runs; never over half of the quota that is left."}},
       keep_option()});
}

OptionList collect_options() {
  constexpr std::uint64_t kStepBudget = 400;
  return concat(
      {{{"variant", "NAME", "", "This matrix leg; by default the matrix, less shard keys."},
        {"matrix", "JSON", "", "The job's matrix, which tells the shard."}},
       artifact_options(kStepBudget)});
}

Leg leg_of(std::string_view matrix) {
  matrix = trim(matrix);
  if (matrix == "null") return {};
  if (!matrix.starts_with('{')) return {truncate(clean_line(matrix), collect::kLongestVariant)};
  collect::LegParts parts;
  try {
    parts.add("", parse_json(matrix, "The matrix", collect::kDeepestMatrix));
  } catch (const Error& error) {
    throw UsageError{fmt::format("{} Give the input 'variant' a plain name.", error.what())};
  }
  std::string variant = join(parts.variant, "-");
  if (variant.size() > collect::kLongestVariant) {  // Legs may differ only in what is cut off.
    variant = truncate(variant, collect::kLongestVariant - 8) + sha256(variant).substr(0, 8);
  }
  return {variant, join(parts.shard, "-")};
}

CollectSettings read_collect_settings(const Options& options) {
  CollectSettings settings{
      .history_branch = std::string{trim(options.text("history-branch"))},
      .request_budget = static_cast<std::uint64_t>(options.integer("request-budget", 1)),
      .window = read_keep(options),
      .keep = read_keep(options),
      .limits = read_limits(options)};
  for (const std::string& line : options.list("artifacts")) {
    for (const std::string_view pattern : split(line, ',')) {
      if (!trim(pattern).empty()) settings.artifact_patterns.emplace_back(trim(pattern));
    }
  }
  if (options.has("window-days")) {
    settings.window = Days{std::min(options.integer("window-days", 1), collect::kMostDays)};
    settings.keep = std::max(settings.keep, settings.window * collect::kWindowsKept);
  }
  if (options.has("variant")) {
    const Leg matrix = leg_of(options.text("matrix"));
    settings.leg = trim(options.text("variant")).empty() ? matrix : leg_of(options.text("variant"));
    if (settings.leg.shard.empty()) settings.leg.shard = matrix.shard;
  }
  return settings;
}

}  // namespace flaky::app
