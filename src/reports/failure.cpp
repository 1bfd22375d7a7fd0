#include "reports/failure.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "history/signature.hpp"
#include "support/secrets.hpp"
#include "support/text.hpp"

namespace flaky::reports {
namespace {

constexpr std::size_t kTraceBytes = 2000;
constexpr std::size_t kExaminedBytes = 65536;
constexpr std::size_t kLongestPath = 512;

/// Shortens the text by cutting out its middle, at line breaks if possible. Python prints the error
/// last, and most other languages print it first.
std::string start_and_end(std::string_view text, std::size_t max_bytes) {
  constexpr std::string_view gap = "\n…\n";
  if (text.size() <= max_bytes) return std::string{text};
  const std::size_t end_bytes = (max_bytes - gap.size()) * 2 / 5;
  std::string_view end = text.substr(text.size() - end_bytes);
  // Drop the partial line: it could hold a secret without the name that `redact` looks for.
  end.remove_prefix(std::min(end.find('\n'), end.size() - 1) + 1);
  const std::size_t start_bytes = max_bytes - gap.size() - end.size();
  const auto last_break = text.rfind('\n', start_bytes);
  const bool whole_lines = last_break != std::string_view::npos && last_break > start_bytes / 2;
  return truncate(whole_lines ? text.substr(0, last_break) : text, start_bytes)
      .append(gap)
      .append(end);
}

/// JVM frames give only the file's name, so derive the folders from the class's package.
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

/// The name of a test or package, masked and shortened for a warning.
std::string place_name(std::string_view name) {
  return clean_line(truncate(known_secrets().mask_name(name), 200));
}

/// Also removes pytest's colour codes, in which it spells ESC as `#x1B`.
std::string clean_error(std::string_view raw) {
  static const RE2 colour{R"(#x1B\[[\d;]*m)"};
  std::string text = clean_text(raw);
  RE2::GlobalReplace(&text, colour, "");
  return text;
}

constexpr std::size_t kMessageBytes = 500;

using Lines = std::span<const std::string>;

/// "AssertionError" or "java.lang.IllegalStateException: null".
bool is_bare_type(std::string_view text) {
  for (const std::string_view ending : {": null", ":"}) {
    if (text.ends_with(ending)) text.remove_suffix(ending.size());
  }
  return text.find_first_of(" \n") == std::string_view::npos &&
         (text.ends_with("Error") || text.ends_with("Exception") || text.ends_with("Failure"));
}

bool says_nothing(std::string_view message) {
  constexpr std::size_t kLongestStockPhrase = 24;
  if (message.empty() || is_bare_type(message)) return true;
  if (message.ends_with("...") && !contains(message, "\n")) return true;  // Truncated by Minitest.
  if (message.starts_with("thread '") && !contains(message, "\n")) return true;  // nextest
  if (message.size() > kLongestStockPhrase) return false;
  const std::string lower = lowercase(message);
  return lower == "failed" || lower == "failure" || lower == "error" || lower == "test failure" ||
         lower == "test failed" || lower == "collection failure" || lower == "build error" ||
         lower == "runtime error" || lower == "null";
}

/// Whether the line is boilerplate that a runner prints around an error.
bool is_decoration(std::string_view line) {
  static const RE2 decoration{
      R"(^\s*(?:$|=== [A-Z]+|--- [A-Z]+|(?:FAIL|FAILED|Failure|ASSERTION FAILURE):?$|FAIL\t|- (?:file|line) *:)"
      R"(|\[[ =-]*(?:RUN|FAILED|PASSED)?[ =-]*\]|thread '.*panicked at \S+$|● Test suite failed to run)"
      R"(|[\w\\]+::\w+(?: with data set.*)?$|\w+\([\w:]+\) \[.*\]:$|Error Trace:|\S+\.\w+:\d+:?$|.* ──────)"
      R"(|(?:\[.*\] › )?\S+:\d+:\d+ › |>? *\d* \|(?: |$)|Error Context: |Note: Google Test))"};
  return RE2::PartialMatch(line, decoration);
}

/// The lines up to the first frame.
std::string leading_text(Lines lines) {
  std::string text;
  for (const std::string& line : lines) {
    if (is_frame(line) && !text.empty()) break;
    if (!is_frame(line) && !is_decoration(line)) text.append(trim(line)) += '\n';
    if (text.size() > 4 * kMessageBytes) break;
  }
  return std::string{trim(text)};
}

/// pytest marks the error with "E" and its statement with ">"; plain Python ends with both.
std::string python_error(Lines lines) {
  std::string_view statement;
  std::string error;
  for (const std::string& line : lines) {
    if (line.starts_with("> ") && error.empty()) statement = trim(std::string_view{line}.substr(1));
    if (line.starts_with("E  ")) error.append(trim(std::string_view{line}.substr(1))) += '\n';
  }
  if (error.empty() && lines.front().starts_with("Traceback (most recent")) {
    for (const std::string& line : lines.subspan(1)) {
      if (is_frame(line)) error.clear();
      if (!line.starts_with("  ") || !error.empty()) {
        error.append(line) += '\n';
      } else if (line.find_first_not_of(" ^~") != std::string::npos) {
        statement = trim(line);
      }
    }
  }
  error = std::string{trim(error)};
  return is_bare_type(error) && !statement.empty() ? error.append(": ").append(statement) : error;
}

std::string telling_text(const Failure& failure) {
  const std::vector<std::string> lines = trace_lines(failure.trace);
  if (lines.empty()) return {};
  if (std::string error = python_error(lines); !error.empty()) return error;
  std::string text = leading_text(failure.trace_is_log ? from_first_complaint(lines) : lines);
  if (!text.empty() && !is_bare_type(text)) return text;
  // Add the cause or the throwing frame, since nothing else distinguishes bare errors.
  auto clue = std::ranges::find_if(
      lines, [](const std::string& line) { return line.starts_with("Caused by: "); });
  if (clue == lines.end()) {
    clue = std::ranges::find_if(
        lines, [](const std::string& line) { return is_frame(line) && !is_framework_frame(line); });
  }
  return clue == lines.end() ? text : std::string{trim(text.append(" ").append(trim(*clue)))};
}

/// The whole Go log entry, if the line that looks like an error is not the entry's first, as with
/// `want:` after `have:`. Otherwise empty.
std::string entry_with_complaint(std::string_view log) {
  static const RE2 entry{R"(^\s*\S+\.go:\d+:)"};
  const std::vector<std::string> lines = trace_lines(log);
  const auto indent = [](const std::string& line) { return line.find_first_not_of(" \t"); };
  const std::size_t complaint = lines.size() - from_first_complaint(lines).size();
  std::size_t least_indent = std::string::npos;
  for (std::size_t at = std::min(complaint + 1, lines.size()); at-- > 0;) {
    if (RE2::PartialMatch(lines[at], entry))
      return at < complaint && indent(lines[at]) < least_indent
                 ? leading_text(Lines{lines}.subspan(at))
                 : "";
    least_indent = std::min(least_indent, indent(lines[at]));
  }
  return {};
}

/// The message without the stack trace that some runners append to it.
std::string own_message(std::string_view raw) {
  std::string message = clean_error(trim(raw).substr(0, 8 * kMessageBytes));
  for (auto end = message.find('\n'); end != std::string::npos; end = message.find('\n', end + 1)) {
    const std::string_view rest = std::string_view{message}.substr(end + 1);
    if (is_frame(rest.substr(0, rest.find('\n')))) message.resize(end);
  }
  return std::string{trim(message)};
}

}  // namespace

std::vector<std::string> trace_lines(std::string_view raw) {
  std::vector<std::string> lines;
  if (trim(raw).empty()) return lines;
  const std::string clean = clean_error(start_and_end(trim(raw), kExaminedBytes));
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
  return is_frame(line) && RE2::PartialMatch(line, framework);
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

/// A log may hold any amount of other output before the error.
Lines from_first_complaint(Lines lines) {
  static const RE2 complaint{
      R"((?i)\b(?:error|fail|panic|fatal|assert|expect|want|got\b|time[d ]*out|exception|data race))"};
  const auto found = std::ranges::find_if(lines, [](const std::string& line) {
    return RE2::PartialMatch(line, complaint) && !is_decoration(line);
  });
  if (found != lines.end()) return {found, lines.end()};
  // Go prints errors and log lines alike, and the last one is usually the error.
  const auto last = std::find_if(lines.rbegin(), lines.rend(), [](const std::string& line) {
    return contains(line, "_test.go:");
  });
  return last != lines.rend() ? Lines{last.base() - 1, lines.end()} : lines;
}

bool is_stock_phrase(std::string_view text) {
  static const RE2 stock{
      R"((?i)\s*(?:(?:test )?(?:fail(?:ed|ure)?|error)(?: with exit code \d+)?|null)"
      R"(|(?:exited with error code|exit (?:status|code)):? \d+)?\.?\s*)"};
  return RE2::FullMatch(text, stock);
}

std::string failure_message(const Failure& failure) {
  std::string message = own_message(failure.message);
  if (says_nothing(message)) {
    if (std::string telling = telling_text(failure); !telling.empty()) message = std::move(telling);
  }
  const std::string type = clean_line(trim(failure.type).substr(0, 200));
  const std::string_view short_type = std::string_view{type}.substr(type.rfind('.') + 1);
  const bool names_type = contains(message.substr(0, type.size() + 40), short_type);
  if (!type.empty() && !names_type && lowercase(type) != "failure" && lowercase(type) != "error") {
    message = message.empty() ? type : type + ": " + message;
  }
  // Redact before the final cut, which could split a secret and hide it from `redact`.
  return truncate(redact(truncate(message, 4 * kMessageBytes)), kMessageBytes);
}

FailureSummary summarise(const Failure& failure, std::string_view test_name) {
  constexpr std::size_t kLongestSignature = 1000;
  FailureSummary summary{failure_message(failure)};
  summary.signature =
      failure.signature
          ? truncate(known_secrets().mask_text(clean_text(*failure.signature)), kLongestSignature)
          : history::signature_of(summary.message, test_name);
  if (!failure.secondary_message.empty()) {
    summary.signature = history::joint_signature(
        {summary.signature,
         history::signature_of(failure_message({.message = failure.secondary_message}),
                               test_name)});
  }
  if (!trim(failure.log).empty())
    summary.message = failure_message({.trace = failure.log, .trace_is_log = true});
  if (const std::string entry = failure.trace_is_log && says_nothing(own_message(failure.message))
                                    ? entry_with_complaint(failure.trace)
                                    : "";
      !entry.empty())
    summary.message = failure_message({.message = entry});
  return summary;
}

bool tells_of_race(std::string_view text) {
  static const RE2 race{"WARNING: (DATA RACE|ThreadSanitizer)|race detected during execution"};
  return RE2::PartialMatch(text, race);
}

bool tells_of_crash(std::string_view text) {
  static const RE2 crash{
      R"((?ms)ERROR: (Address|Leak|Memory)Sanitizer|^(panic|fatal error): .*^goroutine \d+ )"
      R"(|worker '\w+' crashed while running|worker process exited unexpectedly)"
      R"(|[Jj]est worker (process \S+ was terminated|encountered \d+ child process|ran out of))"
      R"(|forked VM terminated without|^Fatal Python error: )"
      R"(|\A(SEGFAULT|Subprocess aborted|test abort|exited with error code 13[2-9])\b)"};
  return RE2::PartialMatch(text, crash);
}

void look_for_crash(std::string_view text, std::string_view where, Report& report) {
  if (text.empty() || !report.crash.empty()) return;
  const bool race = tells_of_race(text);
  if (!race && !tells_of_crash(text)) return;
  report.crash =
      fmt::format("It shows a {} in {}.", race ? "data race" : "crash", place_name(where));
}

void look_for_crashes(Report& report) {
  static const RE2 unbuilt{R"(\[(build|setup) failed\])"};
  if (report.failures.empty()) return;
  for (const Case& test : report.cases) {
    if (test.outcome != Outcome::failed) continue;
    for (auto next = test.failure; next != kNoFailure; next = report.failures[next].next) {
      const Failure& failure = report.failures[next];
      for (const auto text : {failure.type, failure.message, failure.trace, failure.log})
        look_for_crash(text, test.name, report);
      // Go reports a failed build as a `TestMain` failure, which a flaky `TestMain` must not
      // excuse.
      if (test.name == "TestMain" && report.crash.empty() &&
          RE2::PartialMatch(failure.trace, unbuilt))
        report.crash = fmt::format("It tells of a failed build in {}.", place_name(test.classname));
    }
  }
}

}  // namespace flaky::reports
