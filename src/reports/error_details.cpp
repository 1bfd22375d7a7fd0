#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "history/signature.hpp"
#include "reports/failure.hpp"
#include "support/checksum.hpp"
#include "support/secrets.hpp"
#include "support/text.hpp"

namespace flaky::reports {
namespace {

// Splits the lines of an error into its message and its stack frames, for any common language.

struct Frame {
  /// The file's name, without folders.
  std::string file;
  std::uint32_t line = 0;
  /// The function or, in Python, the statement. May be empty.
  std::string site;
  bool site_is_statement = false;
  bool in_library = false;
  /// This is the first frame after the last "Caused by:".
  bool starts_cause = false;
};

struct ErrorLines {
  /// The message lines, with their indentation but without source line numbers.
  std::vector<std::string> said;
  /// Innermost first.
  std::vector<Frame> frames;
  /// Source locations that appear within the message, as in Go and Rust.
  std::vector<Frame> mentions;
  /// The line that an excerpt of the source points at.
  std::string statement;
};

using Lines = std::span<const std::string>;

/// Matches a source location, and captures the file's name and the line.
const RE2& source_place() {
  static const RE2 place{
      R"re((?:\b[A-Za-z]:)?(?:[^\s:"'()\[\]<>]*[/\\])?([^\s:"'()\[\]<>/\\]+\.)re"
      R"re((?:[cm]?[jt]sx?|py|rb|go|rs|java|kts?|scala|groovy|clj|[cf]s|vb|c|cc|cpp|cxx|h|hpp|mm?)re"
      R"re(|php|swift|exs?|erl|dart|lua|sh|vue|pl|jl|hs|zig|json|feature|robot)))re"
      R"re((?::(?:[A-Za-z]+ )?|", line )(\d{1,8})(?::\d+)?\b)re"};
  return place;
}

bool is_in_library(const std::string& line) {
  static const RE2 library{
      R"((?:site|dist)-packages|/lib/python|<frozen |/go/(?:src|pkg)/|/rustc/|/\.cargo/|/vendor/|\bnode:)"
      R"(|at (?:\S+/)?(?:javax?|jdk|sun|kotlinx?|scala|System)\.)"};
  return is_framework_frame(line) || RE2::PartialMatch(line, library);
}

/// The frame's function, without its package or the numbers that compilers give to lambdas.
std::string function_in(const std::string& frame) {
  static const RE2 named{
      R"(^\s*(?:at|❯) (?:async |new )?(?:[\w.@]*/+)*(?:[a-z]\w*\.)*([^\s(/:]+)(?: ?\(| \S)|:in [`'](.+)')"};
  static const RE2 number{R"(\d+)"};
  std::string function;
  std::string in_ruby;
  RE2::PartialMatch(frame, named, &function, &in_ruby);
  function += in_ruby;
  RE2::GlobalReplace(&function, number, "");
  return function;
}

std::optional<Frame> frame_in(const std::string& line) {
  Frame frame;
  if (!RE2::PartialMatch(line, source_place(), &frame.file, &frame.line)) return std::nullopt;
  frame.in_library = is_in_library(line);
  return frame;
}

void add_python_frame(Frame frame, std::string_view statement, ErrorLines& error) {
  frame.site = trim(statement);
  frame.site_is_statement = !frame.site.empty();
  error.frames.insert(error.frames.begin(), std::move(frame));
}

void add_said(std::string line, ErrorLines& error) {
  if (auto mention = frame_in(line)) {
    error.mentions.push_back(std::move(*mention));
    RE2::GlobalReplace(&line, source_place(), R"(\1)");
  }
  error.said.push_back(std::move(line));
}

/// pytest marks the error with "E". It marks the statement with ">" or, in short tracebacks, prints
/// it below the frame.
ErrorLines sort_pytest(Lines lines) {
  static const RE2 frame_line{R"(^\S+\.py:\d+:( in \S+| \w+)?$)"};
  static const RE2 hint{R"(^E\s*(?:$|\? |Use -v|\.\.\.Full output truncated))"};
  ErrorLines error;
  std::string_view statement;
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    std::string ending;
    if (line->starts_with("E ")) {
      if (!RE2::PartialMatch(*line, hint)) add_said(line->substr(1), error);
    } else if (line->starts_with('>')) {
      statement = std::string_view{*line}.substr(1);
    } else if (RE2::PartialMatch(*line, frame_line, &ending)) {
      if (ending.starts_with(" in ") && line + 1 != lines.end()) statement = line[1];
      if (auto frame = frame_in(*line))
        add_python_frame(*frame, std::exchange(statement, {}), error);
    }
  }
  error.mentions.clear();
  return error;
}

std::size_t indentation(std::string_view line) { return line.find_first_not_of(" \t"); }

/// Adds the Python frame that starts at `line`, and returns its last line.
Lines::iterator take_python_frame(Lines::iterator line, Lines::iterator end, ErrorLines& error) {
  auto last = line;
  while (last + 1 != end && !last[1].empty() && indentation(last[1]) > indentation(*line)) ++last;
  if (auto frame = frame_in(*line))
    add_python_frame(std::move(*frame), last == line ? std::string_view{} : line[1], error);
  return last;
}

ErrorLines sort_others(Lines lines) {
  static const RE2 excerpt{R"(^\s*(?:(>) *\d+ \|(.*)|\d+ ?\|(?: |$)|\| +\^))"};
  static const RE2 noise{
      R"(^\s*(?:$|=== [A-Z]+|FAIL(?:\t|$)|.*──────|Error Context: |\.\.\. \d+ more$|@@ )"
      R"(|Traceback \(|- line +: \d+$))"};
  // A location alone on its line, or a .NET frame, whose words may be localised.
  static const RE2 lone_place{
      R"(^\s*(?:Error Trace:\s*)?\S+:\d+:?(?: \+0x\w+)?$|\) \w+ .*\.(?:cs|fs|vb):\w+ \d+\.?$)"};
  static const RE2 pointing{R"(^\s*(?:> *\d+ \||\| +\^))"};
  // Looks like a frame but is a message, as in "at index 3: expected 1".
  static const RE2 prose{R"(^\s*at [^(]*: )"};
  const bool has_excerpt = std::ranges::any_of(
      lines, [](const std::string& line) { return RE2::PartialMatch(line, pointing); });
  ErrorLines error;
  std::size_t cause = 0;
  bool in_attachment = false;
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    const std::string_view bare = trim(*line);
    if (bare == "stack backtrace:") break;
    if (contains(bare, "──────")) in_attachment = bare.starts_with("attachment #");
    std::string pointer;
    std::string code;
    if (in_attachment || RE2::PartialMatch(*line, noise)) continue;
    if (has_excerpt && RE2::PartialMatch(*line, excerpt, &pointer, &code)) {
      if (!pointer.empty() && error.statement.empty()) error.statement = trim(code);
    } else if (bare.starts_with("File \"")) {
      line = take_python_frame(line, lines.end(), error);
    } else if (auto frame = frame_in(*line);
               frame && (is_frame(*line) || RE2::PartialMatch(*line, lone_place))) {
      frame->site = function_in(*line);
      // Playwright prints a location twice: alone, and then with its function.
      if (!error.frames.empty() && error.frames.back().site.empty() &&
          error.frames.back().file == frame->file && error.frames.back().line == frame->line) {
        error.frames.pop_back();
      }
      error.frames.push_back(std::move(*frame));
    } else if (!is_frame(*line) || RE2::PartialMatch(*line, prose)) {
      if (bare.starts_with("Caused by: ")) cause = error.frames.size();
      add_said(*line, error);
    }
  }
  if (cause < error.frames.size()) error.frames[cause].starts_cause = true;
  return error;
}

ErrorLines sort_error_lines(Lines lines) {
  const bool from_pytest =
      std::ranges::any_of(lines, [](const std::string& line) { return line.starts_with("E  "); });
  return from_pytest ? sort_pytest(lines) : sort_others(lines);
}

// Makes the details of an error from its sorted lines.

constexpr std::size_t kMostErrors = 20;
constexpr std::size_t kTextBytes = 4000;
constexpr std::size_t kSiteBytes = 200;
constexpr std::size_t kMostOwnFrames = 6;

using LineList = std::vector<std::string>;

/// If a Go test wrote through `t.Error` or `t.Log`, keeps only those lines and drops other output.
void keep_go_testing_lines(LineList& lines) {
  static const RE2 own_line{R"(^\s*\S+\.go:\d+: )"};
  const auto is_own = [](const std::string& line) { return RE2::PartialMatch(line, own_line); };
  const bool has_own = std::ranges::any_of(lines, is_own);
  std::erase_if(lines, [&](const std::string& line) {
    return trim(line).starts_with("--- FAIL") || trim(line).starts_with("--- PASS") ||
           (has_own && !line.starts_with(' ') && !is_own(line));
  });
}

LineList lines_of(const Failure& failure, Runner runner) {
  LineList lines = trace_lines(failure.log.empty() ? failure.trace : failure.log);
  if (runner == Runner::go) {
    keep_go_testing_lines(lines);
  } else if (failure.trace_is_log || !failure.log.empty()) {
    const auto traceback = std::ranges::find(lines, "Traceback (most recent call last):");
    const auto complaint = lines.end() - std::ssize(from_first_complaint(lines));
    lines.erase(lines.begin(), std::min(traceback, complaint));
  }
  return lines;
}

/// Removes a diff's context lines, which are indented further than its "+" and "-" signs.
void drop_diff_context(LineList& lines) {
  std::set<std::size_t> removed;
  std::set<std::size_t> added;
  for (const std::string& line : lines) {
    const auto column = line.find_first_not_of(" \t");
    if (column != std::string::npos && line[column] == '-') removed.insert(column);
    if (column != std::string::npos && line[column] == '+') added.insert(column);
  }
  const auto signs = std::ranges::find_first_of(removed, added);
  if (signs == removed.end()) return;
  const auto depth = [](const std::string& line) { return line.find_first_not_of(" \t"); };
  const auto has_sign = [&](const std::string& line) {
    return depth(line) == *signs && (line[*signs] == '-' || line[*signs] == '+');
  };
  const auto ends_block = [&](const std::string& line) {
    return depth(line) <= *signs && !has_sign(line);
  };
  LineList kept;
  for (auto first = lines.begin(); first != lines.end();) {
    const auto end = std::find_if(first + 1, lines.end(), ends_block);
    const bool is_diff = std::any_of(first, end, has_sign);
    std::copy_if(first, end, std::back_inserter(kept),
                 [&](const std::string& line) { return !is_diff || depth(line) <= *signs; });
    first = end;
  }
  lines = std::move(kept);
}

/// Replaces the middle of a long text with two checksums of it, with and without its digits, so
/// that the removed part still counts in comparisons.
std::string bounded(const std::string& text) {
  if (text.size() <= kTextBytes) return text;
  const std::string_view all = text;
  const std::string_view start = all.substr(0, all.find_last_of(" \n", kTextBytes / 2) + 1);
  const std::string_view end =
      all.substr(std::min(all.find_first_of(" \n", all.size() - kTextBytes / 3), all.size()));
  std::string middle{all.substr(start.size(), all.size() - start.size() - end.size())};
  const std::string whole = checksum(middle);
  std::erase_if(middle, [](char letter) { return letter >= '0' && letter <= '9'; });
  return fmt::format("{}… 0x{} 0x{} …{}", start, whole, checksum(middle), end);
}

/// Prepends the failure's type and message, unless the trace repeats them.
void add_heading(const Failure& failure, LineList& said) {
  // Join with spaces, since an XML attribute has spaces in place of line breaks.
  const std::string all = join(said, " ");
  const auto is_said = [&](std::string_view text) { return contains(all, text); };
  if (!is_stock_phrase(failure.message)) {
    LineList message = sort_error_lines(trace_lines(failure.message)).said;
    // Compare only the start, since some runners truncate the message.
    const auto is_repeated = [&](const std::string& line) {
      return is_said(trim(line).substr(0, 16));
    };
    if (!message.empty() && !is_repeated(message.front()))
      said.insert(said.begin(), message.begin(), message.end());
  }
  const std::string type = clean_line(truncate(trim(failure.type), kSiteBytes));
  if (!is_stock_phrase(type) && !contains(join(said, " "), type.substr(type.rfind('.') + 1)))
    said.insert(said.begin(), type);
}

/// The file that defines the test. Tries the method's name first, since an inherited test is
/// defined in another file.
std::string own_file(const ErrorLines& error, const Case& test) {
  const std::string method = "." + std::string{test.name.substr(0, test.name.find_first_of("([ "))};
  const auto is_method = [&](const Frame& frame) {
    return !frame.in_library && frame.site.ends_with(method);
  };
  const auto is_own = [&](const Frame& frame) {
    return !frame.in_library && is_own_file(frame.file, test);
  };
  auto found = std::ranges::find_if(error.frames, is_method);
  if (found == error.frames.end()) found = std::ranges::find_if(error.frames, is_own);
  return found != error.frames.end() ? found->file : "";
}

void add_place(const ErrorLines& error, const Case& test, ErrorDetail& detail) {
  detail.file = own_file(error, test);
  LineList sites;
  for (const Frame& frame : error.frames) {
    if (frame.file != detail.file || sites.size() == kMostOwnFrames) continue;
    // The outermost frame wins: it is the test's own statement, and inner ones are helpers.
    detail.line = frame.site_is_statement ? 0 : frame.line;
    const std::string site = truncate(frame.site, kSiteBytes);
    if (!site.empty() && std::ranges::count(sites, site) == 0) sites.push_back(site);
  }
  detail.path = clean_line(redact(join(sites, " < ")));
  // A source excerpt shows the innermost frame, so use it only if that is the test's.
  if (!error.frames.empty() && error.frames.front().file == detail.file &&
      error.frames.front().line == detail.line)
    detail.statement = truncate(redact(error.statement), kSiteBytes);
  if (detail.file.empty() && !error.mentions.empty()) {
    detail.file = error.mentions.back().file;
    detail.line = error.mentions.back().line;
  }
}

/// Appends where the error and its last cause were raised, unless that is the test's own file.
void add_origins(const ErrorLines& error, const std::string& own_file, LineList& said) {
  bool wanted = true;
  for (const Frame& frame : error.frames) {
    wanted = wanted || frame.starts_cause;
    if (!wanted || frame.in_library) continue;
    wanted = false;
    if (frame.file != own_file)
      said.push_back(fmt::format("{}{} {}", ErrorDetail::kOrigin, frame.file,
                                 truncate(frame.site, kSiteBytes)));
  }
}

ErrorDetail detail_of(std::span<const std::string> lines, const Failure& heading,
                      const Case& test) {
  ErrorLines error = sort_error_lines(lines);
  ErrorDetail detail;
  add_place(error, test, detail);
  LineList said = std::move(error.said);
  add_heading(heading, said);
  drop_diff_context(said);
  std::erase_if(said, is_stock_phrase);
  for (std::string& line : said) line = std::string{trim(line)};
  add_origins(error, detail.file, said);
  detail.text = bounded(redact(join(said, "\n")));
  return detail;
}

/// Adds one detail per attempt: Playwright writes all of a test's attempts into one text.
void add_details(const Failure& failure, const Case& test, Runner runner,
                 std::vector<ErrorDetail>& details) {
  const auto starts_attempt = [](const std::string& line) {
    return trim(line).starts_with("Retry #") && line.ends_with("─");
  };
  const LineList lines = lines_of(failure, runner);
  Failure heading = failure;
  auto first = lines.begin();
  do {
    const auto end =
        first == lines.end() ? first : std::find_if(first + 1, lines.end(), starts_attempt);
    details.push_back(detail_of({first, end}, std::exchange(heading, {}), test));
    first = end;
  } while (first != lines.end());
}

}  // namespace

std::vector<ErrorDetail> error_details(const Case& test, const Report& report) {
  std::vector<ErrorDetail> details;
  for (auto next = test.failure; next != kNoFailure; next = report.failures[next].next) {
    const Failure& failure = report.failures[next];
    if (failure.detail) {
      details.push_back(error_in(known_secrets().mask_text(failure.detail->first),
                                 known_secrets().mask_text(failure.detail->second)));
    } else if (!failure.signature) {
      add_details(failure, test, report.suites[test.suite].runner, details);
    }
  }
  if (details.size() < 2) return details;
  const auto key = [](const ErrorDetail& one) {
    return std::tie(one.text, one.path, one.file, one.line);
  };
  std::ranges::sort(details, [&](const ErrorDetail& a, const ErrorDetail& b) {
    return key(a) != key(b) ? key(a) < key(b) : a.statement > b.statement;
  });
  details.erase(std::ranges::unique(details, {}, key).begin(), details.end());
  // WebdriverIO writes an empty failure before the error that explains it.
  if (details.size() > 1 && details.front().says_nothing()) details.erase(details.begin());
  if (details.size() > kMostErrors) {
    const auto first_dropped = details.begin() + kMostErrors - 1;
    std::vector<std::string> rest;
    for (auto error = first_dropped; error != details.end(); ++error) rest.push_back(error->text);
    details.erase(first_dropped, details.end());
    details.push_back({.text = bounded(join(rest, "\n"))});
  }
  return details;
}

}  // namespace flaky::reports
