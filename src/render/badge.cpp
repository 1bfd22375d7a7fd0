#include "render/report.hpp"

#include <fmt/format.h>

#include "model/totals.hpp"
#include "render/embedded.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

namespace flaky::render {
namespace {

constexpr std::size_t kManyFlakyTests = 10;
/// In pixels, for 11-pixel Verdana. The label's width must match data/badge.svg.
constexpr std::size_t kBadgeLabelWidth = 68;
constexpr std::size_t kBadgeLetterWidth = 7;
constexpr std::size_t kBadgePadding = 6;

struct BadgeValue {
  std::string message;
  /// Dark enough for white text.
  std::string_view colour;
};

BadgeValue badge_value(Repositories repositories) {
  if (scope_of(repositories).runs == 0) return {"no data", "6e7781"};
  std::size_t flaky = 0;
  for (const Findings& findings : repositories) flaky += findings.judgement.flaky_count();
  if (flaky == 0) return {"none", "1a7f37"};
  return {with_commas(flaky), flaky < kManyFlakyTests ? "9a6700" : "cf222e"};
}

}  // namespace

std::string badge(Repositories repositories, std::string_view file_name) {
  const BadgeValue value = badge_value(repositories);
  if (lowercase(file_name).ends_with(".json")) {
    return pretty_json({{"schemaVersion", 1},
                        {"label", "flaky tests"},
                        {"message", value.message},
                        {"color", value.colour}});
  }
  const std::size_t width = (value.message.size() * kBadgeLetterWidth) + (2 * kBadgePadding);
  return fmt::format(fmt::runtime(embedded_files().at("badge.svg")),
                     fmt::arg("message", value.message), fmt::arg("colour", value.colour),
                     fmt::arg("width", kBadgeLabelWidth + width),
                     fmt::arg("middle", kBadgeLabelWidth + (width / 2)));
}

}  // namespace flaky::render
