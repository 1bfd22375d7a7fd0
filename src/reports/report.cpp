#include "reports/report.hpp"

#include <utf8cpp/utf8.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "reports/failure.hpp"
#include "reports/formats/formats.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "support/timestamps.hpp"

namespace flaky::reports {
namespace {

/// 0 for UTF-16 with the low byte first, 1 for the other order.
std::optional<std::size_t> utf16_low_byte(std::string_view bytes) {
  using namespace std::string_view_literals;
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("<\0"sv)) return 0;
  if (bytes.starts_with("\xfe\xff") || bytes.starts_with("\0<"sv)) return 1;
  return std::nullopt;
}

/// The name of the first element, past the declaration, comments and document type.
std::optional<std::string_view> root_name(std::string_view xml) {
  for (auto at = xml.find('<'); at != std::string_view::npos; at = xml.find('<', at + 1)) {
    const std::string_view tag = xml.substr(at + 1);
    if (tag.starts_with("!--")) {
      at = xml.find("-->", at);
      if (at == std::string_view::npos) break;
    } else if (!tag.starts_with('?') && !tag.starts_with('!')) {
      const auto end = tag.find_first_of(" \t\r\n/>");
      if (end == std::string_view::npos) break;
      return tag.substr(0, end);
    }
  }
  return std::nullopt;
}

std::optional<Format> xml_format(std::string_view root) {
  if (root.starts_with("testsuite")) return Format::junit;
  if (root == "TestRun") return Format::trx;
  if (root == "test-run") return Format::nunit;
  if (root == "assemblies") return Format::xunit;
  if (root == "testng-results") return Format::testng;
  return std::nullopt;
}

std::optional<Format> json_format(std::string_view head) {
  const auto has = [&](std::string_view text) { return contains(head, text); };
  if (has("\"numTotalTestSuites\"") || has("\"numFailedTests\"") || has("\"assertionResults\"")) {
    return Format::jest;
  }
  if ((has("\"rootDir\"") && has("\"forbidOnly\"")) || (has("\"suites\"") && has("\"specs\""))) {
    return Format::playwright;
  }
  if (has("\"CTRF\"") || (has("\"results\"") && has("\"tool\"") && has("\"tests\""))) {
    return Format::ctrf;
  }
  return std::nullopt;
}

/// Lines from the compiler may come first, where standard error went to the same file.
bool has_go_event(std::string_view head) {
  return std::ranges::any_of(split(head, '\n'), [](std::string_view line) {
    return (line.starts_with("{\"Time\":") || line.starts_with("{\"Action\":") ||
            line.starts_with("{\"ImportPath\":")) &&
           contains(line, "\"Action\":");
  });
}

void read_xml_report(std::string& bytes, bool decoded, const Limits& limits, Report& report) {
  const auto document = xml::parse(bytes, decoded, limits);
  report.document = document;
  switch (report.format) {
    case Format::trx: return read_trx(*document, report);
    case Format::nunit: return read_nunit(*document, report);
    case Format::xunit: return read_xunit(*document, report);
    case Format::testng: return read_testng(*document, report);
    default: return read_junit(*document, report);
  }
}

bool read_json_report(std::string_view text, const Limits& limits, Report& report) {
  const auto document = std::make_shared<json::value>(parse_report_json(text, limits));
  report.document = document;
  if (json_at(*document, "results/tests").is_array()) {
    read_ctrf(*document, report);
  } else if (json_at(*document, "testResults").is_array()) {
    read_jest(*document, report);
  } else if (json_at(*document, "suites").is_array() && json_at(*document, "config").is_object()) {
    read_playwright(*document, report);
  } else {
    return false;
  }
  return true;
}

}  // namespace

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
  outside_failure = "It shows a failure outside any test";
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

Sniffed sniff(std::string_view text) {
  text = without_bom(text);
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  if (text.starts_with('<')) {
    const auto root = root_name(text);
    const auto format = root ? xml_format(*root) : std::nullopt;
    return {Syntax::xml, format, root && !format};
  }
  const std::string_view head = text.substr(0, kHeadBytes);
  if (has_go_event(head)) return {Syntax::go_events, Format::go};
  if (head.starts_with('{')) return {Syntax::json, json_format(head)};
  return {};
}

Sniffed sniff_head(std::string_view head) {
  const auto low = utf16_low_byte(head);
  if (!low) return sniff(head);
  // Keep only ASCII: it is enough to detect the format, and `head` may end in mid-character.
  std::string ascii;
  for (std::size_t at = 0; at + 1 < head.size(); at += 2) {
    if (head[at + 1 - *low] == 0) ascii += head[at + *low];
  }
  return sniff(ascii);
}

bool decode_text(std::string& bytes) {
  const auto low = utf16_low_byte(bytes);
  if (!low) return false;
  const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(bytes[at]); };
  std::u16string units(bytes.size() / 2, u'\0');
  for (std::size_t unit = 0; unit < units.size(); ++unit) {
    units[unit] = static_cast<char16_t>(byte(2 * unit + *low) | byte(2 * unit + 1 - *low) << 8U);
  }
  bytes.clear();
  try {
    utf8::utf16to8(units.begin(), units.end(), std::back_inserter(bytes));
  } catch (const utf8::exception&) {
    throw Error{"It is not valid UTF-16."};
  }
  return true;
}

bool is_zip(std::string_view head) {
  return head.starts_with("PK\x03\x04") || head.starts_with("PK\x05\x06");
}

bool parse_report(std::string& bytes, const Limits& limits, Report& report) {
  const bool decoded = decode_text(bytes);
  const Sniffed sniffed = sniff(bytes);
  report.reset(sniffed.format.value_or(Format::junit));
  switch (sniffed.syntax) {
    case Syntax::xml:
      if (sniffed.foreign_root) return false;
      if (!sniffed.format) throw Error{"It is cut off before its first element."};
      read_xml_report(bytes, decoded, limits, report);
      break;
    case Syntax::json:
      if (!read_json_report(bytes, limits, report)) return false;
      break;
    case Syntax::go_events: read_go_events(bytes, limits, report); break;
    case Syntax::other:
      if (trim(bytes).starts_with('[')) return false;
      throw Error{trim(bytes).empty() ? "It is empty." : "It does not begin as XML or JSON does."};
  }
  report.elements = std::max(report.elements, report.cases.size());
  return true;
}

}  // namespace flaky::reports
