#include "reports/trace.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "support/redact.hpp"
#include "support/text.hpp"

namespace flaky::reports {
namespace {

constexpr std::size_t kTraceBytes = 2000;
constexpr std::size_t kExaminedBytes = 65536;
constexpr std::size_t kLongestPath = 512;

/// Cut between lines where there are any. Python ends with the error, and most others begin with
/// it.
std::string start_and_end(std::string_view text, std::size_t max_bytes) {
  constexpr std::string_view gap = "\n…\n";
  if (text.size() <= max_bytes) return std::string{text};
  const std::size_t end_bytes = (max_bytes - gap.size()) * 2 / 5;
  std::string_view end = text.substr(text.size() - end_bytes);
  // Part of a line could be a secret less the name that gives it away.
  end.remove_prefix(std::min(end.find('\n'), end.size() - 1) + 1);
  const std::size_t start_bytes = max_bytes - gap.size() - end.size();
  const auto last_break = text.rfind('\n', start_bytes);
  const bool whole_lines = last_break != std::string_view::npos && last_break > start_bytes / 2;
  return truncate(whole_lines ? text.substr(0, last_break) : text, start_bytes)
      .append(gap)
      .append(end);
}

/// Java's frames name the file alone; its package gives the folders.
std::string with_package(std::string path, std::string_view classname) {
  const auto dot = classname.rfind('.');
  const bool jvm = path.ends_with(".java") || path.ends_with(".kt") || path.ends_with(".scala");
  if (!jvm || contains(path, "/") || dot == std::string_view::npos) return path;
  return replace_all(classname.substr(0, dot + 1), ".", "/") + path;
}

Place place_in_trace(const Case& test, std::string_view trace) {
  static const RE2 reference{
      R"re(((?:\b[A-Za-z]:)?[^\s:"'()\[\]<>]+\.[a-z]{1,6})(?::(?:line )?|", line )(\d{1,8})\b)re"};
  const std::string_view function = test.name.substr(0, test.name.find_first_of("([/"));
  Place first;
  for (const std::string& line : trace_lines(trace)) {
    Place found;
    if (is_framework_frame(line) || !RE2::PartialMatch(line, reference, &found.file, &found.line) ||
        !is_own_file(found.file, test)) {
      continue;
    }
    // A helper in the same file may come first.
    if (contains(line, function)) return found;
    if (first.line == 0) first = found;
  }
  return first;
}

}  // namespace

std::vector<std::string> trace_lines(std::string_view raw) {
  std::vector<std::string> lines;
  if (trim(raw).empty()) return lines;
  const std::string clean = clean_text(start_and_end(trim(raw), kExaminedBytes));
  for (const std::string_view line : split(clean, '\n')) {
    lines.emplace_back(line.substr(0, line.find_last_not_of(" \t") + 1));
  }
  return lines;
}

bool is_frame(std::string_view line) {
  line = trim(line);
  if (line.starts_with("at ")) return line.find_first_of("(:") != std::string_view::npos;
  return line.starts_with("❯ ") || line.starts_with("File \"") || contains(line, ":in `") ||
         contains(line, ":in '") || line.starts_with("stack backtrace:") ||
         line.starts_with("goroutine ") || line.starts_with("note: run with `RUST_BACKTRACE");
}

bool is_framework_frame(std::string_view line) {
  static const RE2 framework{
      R"(\b(?:org\.(?:junit|opentest4j|testng|gradle|apache\.maven|assertj|hamcrest)|junit\.framework)"
      R"(|(?:jdk\.internal|java\.lang|sun|System)\.[rR]eflect(?:ion)?|java\.util\.(?:stream|ArrayList)|NUnit\.Framework|Xunit)\.)"
      R"(|node:internal|node_modules|site-packages[/\\](?:_pytest|pluggy)|/unittest/case\.py|/gems/|\(<anonymous>\))"};
  return is_frame(line) && RE2::PartialMatch({line.data(), line.size()}, framework);
}

bool is_own_file(std::string_view path, const Case& test) {
  const std::string_view name = file_name_of(path);
  if (!test.file.empty()) return name == file_name_of(test.file);
  const std::string stem{name.substr(0, name.rfind('.'))};
  const std::string parts = "." + replace_all(test.classname.substr(0, 1024), "$", ".") + ".";
  const bool is_package_word =
      stem.find_first_of("_ABCDEFGHIJKLMNOPQRSTUVWXYZ") == std::string::npos;
  return (contains(parts, "." + stem + ".") && (!is_package_word || stem.starts_with("test"))) ||
         name.ends_with("_test.go") || contains(name, ".test.") || contains(name, ".spec.");
}

std::string failure_trace(const Failure& failure) {
  const std::string_view trace = failure.log.empty() ? failure.trace : failure.log;
  std::vector<std::string> lines = trace_lines(trace);
  if (lines.empty()) return {};
  if (trace.size() > kTraceBytes) std::erase_if(lines, is_framework_frame);
  return start_and_end(redact(start_and_end(join(lines, "\n"), 4 * kTraceBytes)), kTraceBytes);
}

Place place_of(const Case& test, const Report& report) {
  Place place{std::string{test.file.substr(0, kLongestPath)}, test.line};
  if (place.line == 0 && test.failure != kNoFailure) {
    const Place shown = place_in_trace(test, report.failures[test.failure].trace);
    place.line = shown.line;
    if (place.file.empty()) place.file = with_package(shown.file, test.classname);
  }
  if (place.file.empty()) return {};
  place.file = clean_line(replace_all(place.file.substr(0, kLongestPath), "\\", "/"));
  if (place.file.starts_with("./")) place.file.erase(0, 2);
  return place;
}

}  // namespace flaky::reports
