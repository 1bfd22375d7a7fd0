#include "support/timestamps.hpp"

#include <date/date.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <utility>

#include "support/text.hpp"

namespace flaky {
namespace {

constexpr std::size_t kLongestTimestamp = 64;

/// Minutes east of UTC. Ambiguous names such as IST and CST are treated as UTC.
std::optional<int> zone_minutes(std::string_view zone) {
  const auto sign = zone.find_first_of("+-");
  const std::string_view name = trim(zone.substr(0, sign));
  const auto is_letter = [](char c) { return (c >= 'A' && c <= 'Z') || c == 'z'; };
  if (name.size() > 5 || !std::ranges::all_of(name, is_letter) || name == "PM" || name == "AM") {
    return std::nullopt;
  }
  if (sign == std::string_view::npos) {
    constexpr std::array<std::pair<std::string_view, int>, 9> hours{{{"PST", -8},
                                                                     {"PDT", -7},
                                                                     {"MST", -7},
                                                                     {"MDT", -6},
                                                                     {"EST", -5},
                                                                     {"EDT", -4},
                                                                     {"CET", 1},
                                                                     {"CEST", 2},
                                                                     {"JST", 9}}};
    const auto* known =
        std::ranges::find_if(hours, [&](const auto& one) { return one.first == name; });
    return known == hours.end() ? 0 : known->second * 60;
  }
  // Go and Java follow an offset with the zone's name.
  const std::string_view offset = zone.substr(sign + 1, zone.find_first_of(" [", sign) - sign - 1);
  const std::string digits = replace_all(offset, ":", "");
  const auto number = parse_integer(digits);
  if (!number || *number < 0 || digits.size() > 4) return std::nullopt;
  const auto minutes =
      static_cast<int>(digits.size() <= 2 ? *number * 60 : *number / 100 * 60 + *number % 100);
  if (minutes > 24 * 60) return std::nullopt;
  return zone[sign] == '-' ? -minutes : minutes;
}

/// Applies the text after the seconds: a fraction of any length, and a zone.
std::optional<Timestamp> with_fraction_and_zone(date::sys_seconds seconds, std::string_view rest) {
  Timestamp time = seconds;
  if (rest.starts_with('.') || rest.starts_with(',')) {
    const std::string_view digits = rest.substr(1, rest.find_first_not_of("0123456789", 1) - 1);
    time += std::chrono::milliseconds{*parse_integer((std::string{digits} + "000").substr(0, 3))};
    rest.remove_prefix(1 + digits.size());
  }
  const auto zone = zone_minutes(rest);
  return zone ? std::optional{time - std::chrono::minutes{*zone}} : std::nullopt;
}

/// Seconds or milliseconds since 1970, from the year 2001 on.
std::optional<Timestamp> from_epoch(std::string_view text) {
  const std::string_view whole = text.substr(0, text.find('.'));
  const auto number = parse_integer(whole);
  if (!number || *number < 0) return std::nullopt;
  if (whole.size() == 13) return Timestamp{std::chrono::milliseconds{*number}};
  if (whole.size() != 10) return std::nullopt;
  return with_fraction_and_zone(date::sys_seconds{std::chrono::seconds{*number}}, text.substr(10));
}

}  // namespace

std::optional<Timestamp> parse_timestamp(std::string_view text) {
  text = trim(text);
  if (text.empty() || text.size() > kLongestTimestamp) return std::nullopt;
  if (const auto time = from_epoch(text)) return time;
  // Longer layouts come first. Ambiguous ones, such as 01/02/2026, are left out on purpose.
  constexpr std::array layouts{
      "%FT %T",         "%F %T",         "%Y/%m/%d %T", "%a, %d %b %Y %T", "%d %b %Y %T",
      "%a %b %d %T %Y", "%Y%m%dT%H%M%S", "%FT%R",       "%F %R",           "%F"};
  const std::string terminated{text};
  for (const char* layout : layouts) {
    // Avoid date::from_stream, which uses an uninitialised value if the text does not match.
    std::tm parts{};
    const char* rest = read_time(terminated, layout, parts);
    const auto day = date::year{parts.tm_year + 1900} / (parts.tm_mon + 1) / parts.tm_mday;
    if (rest == nullptr || parts.tm_year < 0 || !day.ok()) continue;
    const std::chrono::seconds clock{parts.tm_hour * 3600 + parts.tm_min * 60 + parts.tm_sec};
    const auto used = static_cast<std::size_t>(rest - terminated.c_str());
    if (const auto time = with_fraction_and_zone(date::sys_days{day} + clock, text.substr(used))) {
      return time;
    }
  }
  return std::nullopt;
}

std::string format_timestamp(Timestamp time) {
  return date::format("%FT%TZ", std::chrono::floor<std::chrono::seconds>(time));
}

std::string format_date(Timestamp time) { return date::format("%F", time); }

}  // namespace flaky
