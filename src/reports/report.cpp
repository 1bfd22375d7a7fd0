#include "reports/report.hpp"

#include <algorithm>
#include <array>

#include "reports/failure.hpp"
#include "support/timestamps.hpp"

namespace flaky::reports {

void Report::reset(Format next) {
  format = next;
  suites.clear();
  cases.clear();
  failures.clear();
  elements = 0;
  started_at.reset();
  run_id = {};
  outside_failure.clear();
  crash.clear();
  replayed.clear();
  document.reset();
  texts.clear();
}

std::uint32_t Report::add_suite(const Suite& suite) {
  suites.push_back(suite);
  return static_cast<std::uint32_t>(suites.size() - 1);
}

std::uint32_t Report::add_failure(const Failure& failure) {
  failures.push_back(failure);
  return static_cast<std::uint32_t>(failures.size() - 1);
}

void Report::attach(Case& test, std::uint32_t failure) {
  if (test.failure == kNoFailure) {
    test.failure = failure;
  } else if (failure != kNoFailure) {
    std::uint32_t last = failure;
    while (failures[last].next != kNoFailure) last = failures[last].next;
    failures[last].next = std::exchange(failures[test.failure].next, failure);
  }
}

bool Report::has_failed_case() const {
  return std::ranges::find(cases, Outcome::failed, &Case::outcome) != cases.end();
}

std::vector<std::string> Report::warnings() const {
  std::vector<std::string> all;
  if (!outside_failure.empty()) all.push_back(outside_failure);
  if (garbled_names) {
    all.emplace_back(
        "A test's name is not valid UTF-8, and shows with \"\uFFFD\". Have the runner write UTF-8, "
        "or declare the encoding.");
  }
  return all;
}

void Report::offer_time(std::optional<Timestamp> time) {
  using namespace std::chrono;
  constexpr Timestamp earliest{sys_days{year{1990} / January / 1}};
  constexpr Timestamp latest{sys_days{year{2200} / January / 1}};
  if (!started_at && time && *time >= earliest && *time < latest) started_at = time;
}

void Report::offer_time(std::string_view text) {
  if (!started_at && !text.empty()) offer_time(parse_timestamp(text));
}

void Report::fail_outside_tests(std::string_view detail) {
  if (!outside_failure.empty()) return;
  const std::string message = failure_message({.message = detail});
  outside_failure = "It tells of a failure outside any test";
  outside_failure += message.empty() ? "." : ": " + message.substr(0, message.find('\n'));
}

std::string_view name_of(Format format) {
  constexpr std::array<std::string_view, 9> names{"junit",   "trx",       "nunit",
                                                  "xunit",   "testng",    "ctrf",
                                                  "go-json", "jest-json", "playwright-json"};
  return names.at(static_cast<std::size_t>(format));
}

std::uint16_t retry_count(std::int64_t count) {
  return static_cast<std::uint16_t>(
      std::clamp<std::int64_t>(count, 0, std::numeric_limits<std::uint16_t>::max()));
}

std::uint32_t line_number(std::optional<std::int64_t> line) {
  constexpr std::int64_t kLastLine = 100'000'000;
  return line && *line > 0 && *line < kLastLine ? static_cast<std::uint32_t>(*line) : 0;
}

float duration(double seconds) {
  constexpr double kYear = 365.0 * 24 * 3600;
  return seconds > 0 && seconds < kYear ? static_cast<float>(seconds) : 0;
}

std::string qualified(std::string_view name, std::string_view qualifier) {
  return std::string{name}.append(" [").append(qualifier).append("]");
}

}  // namespace flaky::reports
