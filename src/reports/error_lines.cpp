#include "reports/error_lines.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "reports/trace.hpp"
#include "support/text.hpp"

namespace flaky::reports {
namespace {
namespace sorting {

using Lines = std::span<const std::string>;

/// Its groups are the file's name and the line.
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

/// Without its package, and without the numbers that compilers give to lambdas.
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

/// pytest marks the error with "E" and the statement with ">", or puts that below a short frame.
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

/// Returns the frame's last line.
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
  // Or a frame of .NET, which comes in the machine's language.
  static const RE2 lone_place{
      R"(^\s*(?:Error Trace:\s*)?\S+:\d+:?(?: \+0x\w+)?$|\) \w+ .*\.(?:cs|fs|vb):\w+ \d+\.?$)"};
  static const RE2 pointing{R"(^\s*(?:> *\d+ \||\| +\^))"};
  // As in "at index 3: expected 1".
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
      // Playwright names a place once by itself, and then with its function.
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

}  // namespace sorting
}  // namespace

ErrorLines sort_error_lines(std::span<const std::string> lines) {
  const bool from_pytest =
      std::ranges::any_of(lines, [](const std::string& line) { return line.starts_with("E  "); });
  return from_pytest ? sorting::sort_pytest(lines) : sorting::sort_others(lines);
}

}  // namespace flaky::reports
