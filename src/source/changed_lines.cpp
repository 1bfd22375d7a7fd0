#include "source/changed_lines.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "model/test.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace flaky::source {
namespace {

/// Reads a hunk line by line, counting down from its header, such as "@@ -3,4 +3,5 @@".
struct OpenHunk {
  std::int64_t next_line = 0;
  std::int64_t old_lines = 0;
  std::int64_t new_lines = 0;

  [[nodiscard]] bool is_open() const { return old_lines > 0 || new_lines > 0; }

  void start(std::string_view header) {
    const auto words = split(header, ' ');
    if (words.size() < 3 || words[1].empty() || words[2].empty()) return;
    const auto length = [](const std::vector<std::string_view>& range) {
      return range.size() > 1 ? parse_integer(range[1]).value_or(0) : 1;
    };
    const auto added = split(words[2].substr(1), ',');
    old_lines = length(split(words[1].substr(1), ','));
    new_lines = length(added);
    // An empty range names the line before it.
    next_line = parse_integer(added[0]).value_or(0) + (new_lines == 0 ? 1 : 0);
  }

  /// Returns whether the line belonged to a hunk.
  bool take(std::string_view line, ChangedLines& changed) {
    if (!is_open()) {
      if (!line.starts_with("@@ -")) return false;
      start(line);
      changed.is_new = changed.is_new || line.starts_with("@@ -0,0 +1");
      return true;
    }
    if (line.starts_with('\\')) return true;
    const auto here = static_cast<std::uint32_t>(next_line);
    if (line.starts_with('+') || line.starts_with('-')) {
      std::vector<EditedBlock>& blocks = changed.blocks;
      if (blocks.empty() || blocks.back().line + blocks.back().added_lines != here)
        blocks.push_back({here});
      (line[0] == '+' ? blocks.back().added : blocks.back().removed).append(line.substr(1)) += '\n';
      blocks.back().added_lines += line[0] == '+' ? 1 : 0;
      // Deleted lines may have ended one test or started the next, so mark both neighbours.
      if (line[0] == '-') changed.lines.push_back(here - 1);
      changed.lines.push_back(here);
    }
    old_lines -= line.starts_with('+') ? 0 : 1;
    new_lines -= line.starts_with('-') ? 0 : 1;
    next_line += line.starts_with('-') ? 0 : 1;
    return true;
  }
};

/// Undoes git's quoting of a path with unusual bytes.
std::string unquoted_path(std::string_view path) {
  if (!path.starts_with('"')) return std::string{path};
  std::string plain;
  for (std::size_t at = 1; at + 1 < path.size(); ++at) {
    if (path[at] != '\\') {
      plain += path[at];
    } else if (at + 3 < path.size() && path[at + 1] >= '0' && path[at + 1] <= '3') {
      plain += static_cast<char>((path[at + 1] - '0') * 64 + (path[at + 2] - '0') * 8 +
                                 (path[at + 3] - '0'));
      at += 3;
    } else {
      plain += path[++at] == 't' ? '\t' : path[at];
    }
  }
  return plain;
}

std::string path_in_header(std::string_view line) {
  return unquoted_path(trim(split(line.substr(4), '\t').front()));
}

/// Strips a prefix such as "a/". git's own are one character long. A custom prefix is recognised
/// when the two sides differ only in their first component.
std::string without_prefix(const std::string& path, const std::string& other_side) {
  const auto slash = path.find('/');
  if (slash == std::string::npos || path == other_side) return path;
  const bool differ_only_there = other_side.ends_with(path.substr(slash)) &&
                                 other_side.size() - (path.size() - slash) == other_side.find('/');
  return slash == 1 || differ_only_there ? path.substr(slash + 1) : path;
}

[[noreturn]] void refuse_diff(std::string_view why) {
  throw Error{fmt::format("{} Write it with `git diff BASE...HEAD`, and no other option.", why)};
}

/// Matches the retry markers that the modules in `runners` write.
const RE2& marker_code() {
  static const RE2 marker{
      R"re(@[\w.]*flaky\(reruns=\d+\)|\bretry: \d+|\.retries\(\d+\)|retryAnalyzer = [\w.]*FlakyRetry\.class)re"
      R"re(|@[\w.]*RetryingTest\([^)]*\)|\w+\.describe\.configure\(\{ retries: \d+ \}\))re"
      R"re(|jest\.retryTimes\(\d+[^)]*\))re"};
  return marker;
}

std::string without_marker(std::string code) {
  static const RE2 surrounding_code{
      R"re((?m)(?:\w+\.)?describe\((?:["'](?:ROOT_DESCRIBE_BLOCK)?["'], )?\(\) => \{|@[\w.]*\bTest\b|\btimeout:)re"
      R"re(|(?:before|after)All\(\(\) => \{ ;? ?\}\))re"
      R"re(|^import (?:pytest|org\.junit.*|.*@jest/globals.*)$|[\s(){},;])re"};
  RE2::GlobalReplace(&code, marker_code(), "");
  RE2::GlobalReplace(&code, surrounding_code, "");
  return code;
}

/// Vitest's marker also moves a test's timeout from its last argument into its options.
bool only_adds_markers(std::string before, std::string after) {
  static const RE2 moved{R"(\bretry: \d+,\s*timeout: ([^},]*[^},\s]))"};
  for (std::string timeout; RE2::PartialMatch(after, moved, &timeout);) {
    const RE2 last_argument{fmt::format(R"((?m)(,|^)\s*{},?\s*(\)|$))", RE2::QuoteMeta(timeout))};
    if (!RE2::Replace(&before, last_argument, "")) return false;
    RE2::Replace(&after, moved, "");
  }
  return without_marker(before) == without_marker(after);
}

}  // namespace

ChangedLines changed_lines(std::string_view patch) {
  ChangedLines changed;
  OpenHunk hunk;
  for (const std::string_view line : split(patch, '\n')) hunk.take(line, changed);
  changed.whole_file = changed.lines.empty();
  return changed;
}

ChangedLines changed_lines(std::string_view patch, std::string_view text) {
  const auto lines = split(text, '\n');
  ChangedLines changed;
  OpenHunk hunk;
  for (const std::string_view line : split(patch, '\n')) {
    if (hunk.is_open() && (line.starts_with('+') || line.starts_with(' '))) {
      const auto index = static_cast<std::size_t>(hunk.next_line - 1);
      if (index >= lines.size() || trim(lines[index]) != trim(line.substr(1)))
        changed.whole_file = true;
    }
    hunk.take(line, changed);
  }
  if (changed.whole_file) changed.lines.clear();
  changed.whole_file = changed.lines.empty();
  return changed;
}

ChangedFiles changed_files(std::string_view diff) {
  diff = without_bom(diff);
  const std::string text = clean_text(diff);
  ChangedFiles files;
  ChangedLines before_any_file;
  ChangedLines* file = &before_any_file;
  OpenHunk hunk;
  constexpr std::string_view kRenameFrom = "rename from ";
  constexpr std::string_view kRenameTo = "rename to ";
  std::string moved_from;
  std::string old_path;
  bool has_header = false;
  bool was_there = false;
  std::size_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (line.starts_with("@@@") || (hunk.is_open() && line.find_first_not_of(" +-\\") == 0))
      refuse_diff(fmt::format("Line {} is not as a unified diff has it.", number));
    if (hunk.take(line, *file)) {
      // Without context, lines added at the top of a file look like a new file's.
      file->is_new = file->is_new && !was_there;
      continue;
    }
    has_header = has_header || line.starts_with("diff --git ");
    if (line.starts_with(kRenameFrom)) moved_from = unquoted_path(line.substr(kRenameFrom.size()));
    if (line.starts_with(kRenameTo))
      files[unquoted_path(line.substr(kRenameTo.size()))].previous_path = moved_from;
    if (line.starts_with("--- ")) old_path = path_in_header(line);
    if (!line.starts_with("+++ ")) continue;
    const std::string path = path_in_header(line);
    const bool is_deleted = path == "/dev/null";
    file = &files[is_deleted ? without_prefix(old_path, path) : without_prefix(path, old_path)];
    file->is_deleted = is_deleted;
    was_there = has_header && old_path != "/dev/null";
    old_path.clear();
  }
  if (files.empty() && !has_header && !trim(text).empty())
    refuse_diff("It is not a unified diff, so the lines that changed are not known.");
  return files;
}

ChangedFiles from_root_of(const ChangedFiles& files, const std::vector<std::string>& paths) {
  std::multimap<std::string_view, std::string_view> by_name;
  ChangedFiles placed;
  for (const auto& [path, changed] : files) {
    std::vector<std::string_view> found;
    if (!changed.is_deleted && !std::ranges::binary_search(paths, path)) {
      if (by_name.empty()) {
        for (const std::string& one : paths) by_name.emplace(file_name_of(one), one);
      }
      for (auto [one, end] = by_name.equal_range(file_name_of(path)); one != end; ++one) {
        if (is_same_file(path, one->second)) found.push_back(one->second);
      }
    }
    for (const std::string_view one : found) placed.try_emplace(std::string{one}, changed);
    if (found.empty()) placed[path] = changed;
  }
  return placed;
}

bool begins_a_test(std::string_view code) {
  static const RE2 header{
      R"re((?m)^\s*(?:(?:async )?def test|func (?:Test|Example|Fuzz)|(?:it|test|specify)(?:\.\w+)*(?:\(| ["'])re"
      R"re()|@(?:Parameterized|Repeated|Retrying)?Test\b|#\[(?:\w+::)?test\b|\[(?:Fact|Theory|Test)|TEST(?:_[FP]|_CASE)?\())re"};
  return RE2::PartialMatch(code, header);
}

std::vector<const EditedBlock*> edits_of_tests(const ChangedLines& changed) {
  const bool moves_marker = std::ranges::any_of(changed.blocks, [](const EditedBlock& block) {
    return RE2::PartialMatch(block.added, marker_code()) !=
           RE2::PartialMatch(block.removed, marker_code());
  });
  std::vector<const EditedBlock*> edits;
  for (const EditedBlock& block : changed.blocks) {
    if (block.added_lines == 0 && begins_a_test(block.removed)) continue;
    if (moves_marker && without_marker(block.added) == without_marker(block.removed)) continue;
    edits.push_back(&block);
  }
  if (!moves_marker) return edits;
  // A marker can span several blocks, so they are also compared together.
  std::string added;
  std::string removed;
  for (const EditedBlock* block : edits) {
    added += block->added + "\n";
    removed += block->removed + "\n";
  }
  if (only_adds_markers(removed, added) || only_adds_markers(added, removed)) edits.clear();
  return edits;
}

}  // namespace flaky::source
