#include "diagnose/failure.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "support/text.hpp"

namespace flaky::diagnose {
namespace {

constexpr std::size_t kLongestFailureRead = 8000;
constexpr std::size_t kMostFrames = 12;

bool is_pytest_error_line(std::string_view line) { return line.starts_with("E  ") || line == "E"; }

}  // namespace

std::string Failure::words() const {
  static const RE2 frame_or_code{
      R"(^\s*(at |from \S+:\d|File ".*", line |# \S+:\d|>? *\d+ ?\||\||Failure/Error:|)"
      R"(Error Trace:|Test:\s|=== |--- (FAIL|PASS)|\S+\.go:\d+( \+0x\w+)?$|[\w./*()-]+\(.*0x.*\)$|)"
      "\xe2\x9d\xaf)",
      RE2::Latin1};
  static const RE2 python_frame{R"(^\s*File ".*", line )", RE2::Latin1};
  const auto lines = split(std::string_view{trace}.substr(0, kLongestFailureRead), '\n');
  const bool pytest = std::ranges::any_of(lines, is_pytest_error_line);
  std::string text = message.substr(0, kLongestFailureRead) + '\n';
  bool source_follows = false;
  for (std::string_view line : lines) {
    const re2::StringPiece piece{line.data(), line.size()};
    const bool quoted = source_follows && line.starts_with("    ");
    source_follows = RE2::PartialMatch(piece, python_frame);
    if (pytest ? !is_pytest_error_line(line) : quoted || RE2::PartialMatch(piece, frame_or_code)) {
      continue;
    }
    if (pytest) line.remove_prefix(1);
    text.append(line) += '\n';
  }
  return text;
}

std::vector<Frame> Failure::frames() const {
  static const RE2 place{
      R"(([\w@./\\-]+\.(?:py|[cm]?[jt]sx?|java|go|rb|rs))(?:", line |:)(\d{1,7}))", RE2::Latin1};
  static const RE2 foreign{
      R"(node_modules|(site|dist)-packages|/gems/|/pkg/mod/|/lib/(python|ruby)|go[\w.-]*/src/)",
      RE2::Latin1};
  std::vector<Frame> frames;
  for (const std::string* text : {&trace, &message}) {
    re2::StringPiece rest{text->data(), std::min(text->size(), kLongestFailureRead)};
    for (Frame frame; frames.size() < kMostFrames &&
                      RE2::FindAndConsume(&rest, place, &frame.path, &frame.line);) {
      std::ranges::replace(frame.path, '\\', '/');
      const bool known = std::ranges::any_of(frames, [&](const Frame& earlier) {
        return earlier.line == frame.line && earlier.path == frame.path;
      });
      if (!known && !RE2::PartialMatch(frame.path, foreign)) frames.push_back(frame);
    }
  }
  return frames;
}

std::string Failure::quoted_python() const {
  std::string code;
  for (const std::string_view line : split(trace, '\n')) {
    if (is_pytest_error_line(line)) return code;
    const bool starts = line.starts_with("    def ") || line.starts_with("    async def ");
    if ((starts || !code.empty()) && line.size() > 4) code.append(line.substr(4)) += '\n';
  }
  return {};
}

}  // namespace flaky::diagnose
