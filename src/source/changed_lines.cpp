#include "source/changed_lines.hpp"

#include "support/text.hpp"

namespace flaky::source {
namespace {

/// What is left of a hunk, as its "@@ -3,4 +3,5 @@" gives it.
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
      if (line.starts_with("@@ -")) start(line);
      return line.starts_with("@@ -");
    }
    if (line.starts_with('\\')) return true;
    const auto here = static_cast<std::uint32_t>(next_line);
    if (line.starts_with('+')) {
      changed.lines.push_back(here);
      changed.added.push_back(here);
    }
    // Lines went from between these two, and may have been the end of one test or the start of
    // another.
    if (line.starts_with('-')) {
      changed.lines.insert(changed.lines.end(), {here - 1, here});
      const bool blank = trim(line.substr(1)).empty();
      if (changed.removals.empty() || changed.removals.back().line != here)
        changed.removals.push_back({here, blank});
      changed.removals.back().ends_blank = blank;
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
        return {.whole_file = true};
    }
    hunk.take(line, changed);
  }
  changed.whole_file = changed.lines.empty();
  return changed;
}

ChangedFiles changed_files(std::string_view diff) {
  ChangedFiles files;
  ChangedLines before_any_file;
  ChangedLines* file = &before_any_file;
  OpenHunk hunk;
  for (const std::string_view line : split(diff, '\n')) {
    if (hunk.take(line, *file) || !line.starts_with("+++ ")) continue;
    const std::string path = unquoted_path(trim(split(line.substr(4), '\t').front()));
    file = &files[path.starts_with("b/") ? path.substr(2) : path];
  }
  return files;
}

}  // namespace flaky::source
