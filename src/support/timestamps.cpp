#include "support/timestamps.hpp"

#include <date/date.h>

#include <array>
#include <sstream>

#include "support/text.hpp"

namespace flaky {

std::optional<Timestamp> parse_timestamp(std::string_view text) {
  constexpr std::array layouts{"%FT%T", "%F %T", "%a, %d %b %Y %T", "%d %b %Y %T", "%F"};
  constexpr std::array zones{"Z", "", "%Ez", "%z", " UTC", " GMT"};
  for (const std::string layout : layouts) {
    for (const char* zone : zones) {
      std::istringstream in{std::string{trim(text)}};
      std::chrono::sys_time<std::chrono::nanoseconds> time;
      date::from_stream(in, (layout + zone).c_str(), time);
      if (!in.fail() && in.peek() == EOF) return std::chrono::floor<Timestamp::duration>(time);
    }
  }
  return std::nullopt;
}

std::string format_timestamp(Timestamp time) {
  return date::format("%FT%TZ", std::chrono::floor<std::chrono::seconds>(time));
}

std::string format_date(Timestamp time) { return date::format("%F", time); }

}  // namespace flaky
