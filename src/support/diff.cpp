#include "support/diff.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

namespace flaky {
namespace {

using Lines = std::vector<std::string_view>;

/// Lines `from` to `to` of the old text become lines `new_from` to `new_to` of the new.
struct Replacement {
  std::ptrdiff_t from, to, new_from, new_to;
};

/// Splits `text` into lines, each with its line feed.
Lines lines_with_ends(std::string_view text) {
  Lines lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

/// The O(NP) algorithm of Wu, Manber, Myers and Miller, which is linear where lines are only added.
std::vector<Replacement> shortest_edit(const Lines& shorter, const Lines& longer) {
  // Beyond this many steps the texts have little in common, so replace the whole text.
  constexpr std::size_t kMaxSteps = 4'000'000;
  /// A stretch of equal lines, reached by one edit from the step `previous`.
  struct Step {
    std::ptrdiff_t x, y, length, previous;
  };
  const auto rows = std::ssize(shorter);
  const auto columns = std::ssize(longer);
  const auto last_diagonal = columns - rows;
  std::vector<Step> steps;
  std::vector<std::ptrdiff_t> furthest(rows + columns + 3, -1);
  const auto step_on = [&](std::ptrdiff_t diagonal) -> auto& {
    return furthest[diagonal + rows + 1];
  };
  const auto reach = [&](std::ptrdiff_t diagonal) {
    const auto step = step_on(diagonal);
    return step < 0 ? -1 : steps[step].y + steps[step].length;
  };
  const auto advance = [&](std::ptrdiff_t diagonal) {
    const bool inserts = reach(diagonal - 1) + 1 > reach(diagonal + 1);
    const auto y = inserts ? reach(diagonal - 1) + 1 : reach(diagonal + 1);
    Step step{y - diagonal, y, 0, step_on(inserts ? diagonal - 1 : diagonal + 1)};
    while (step.x + step.length < rows && y + step.length < columns &&
           shorter[step.x + step.length] == longer[y + step.length]) {
      ++step.length;
    }
    step_on(diagonal) = std::ssize(steps);
    steps.push_back(step);
  };
  for (std::ptrdiff_t deletions = 0; reach(last_diagonal) != columns; ++deletions) {
    if (steps.size() > kMaxSteps) return {{0, rows, 0, columns}};
    for (auto diagonal = -deletions; diagonal < last_diagonal; ++diagonal) advance(diagonal);
    for (auto diagonal = last_diagonal + deletions; diagonal >= last_diagonal; --diagonal) {
      advance(diagonal);
    }
  }

  std::vector<Replacement> found;
  auto to = rows;
  auto new_to = columns;
  for (auto at = step_on(last_diagonal); at >= 0; at = steps[at].previous) {
    const Step& step = steps[at];
    if (step.length == 0 && step.previous >= 0) continue;
    if (step.x + step.length < to || step.y + step.length < new_to) {
      found.push_back({step.x + step.length, to, step.y + step.length, new_to});
    }
    to = step.x;
    new_to = step.y;
  }
  std::ranges::reverse(found);
  return found;
}

std::vector<Replacement> replacements(const Lines& before, const Lines& after) {
  if (before.size() <= after.size()) return shortest_edit(before, after);
  auto found = shortest_edit(after, before);
  for (Replacement& each : found) each = {each.new_from, each.new_to, each.from, each.to};
  return found;
}

std::string diff_name(std::string_view side, std::string_view path) {
  std::string name{side};
  for (const char letter : path) {
    const auto code = static_cast<unsigned char>(letter);
    name += code < ' ' || letter == '"' || letter == '\\' ? fmt::format("\\{:03o}", code)
                                                          : std::string{letter};
  }
  return name.size() == side.size() + path.size() ? name : '"' + name + '"';
}

void write_hunk(std::span<const Replacement> hunk, const Lines& before, const Lines& after,
                std::ptrdiff_t context, std::string& out) {
  const auto write = [&](char sign, const Lines& lines, std::ptrdiff_t from, std::ptrdiff_t to) {
    for (auto at = from; at < to; ++at) {
      (out += sign) += lines[at];
      if (!lines[at].ends_with('\n')) out += "\n\\ No newline at end of file\n";
    }
  };
  const auto range = [](std::ptrdiff_t from, std::ptrdiff_t to) {
    return fmt::format("{},{}", from == to ? from : from + 1, to - from);
  };
  const auto lead = std::min(context, hunk.front().from);
  const auto trail = std::min(context, std::ssize(before) - hunk.back().to);
  auto at = hunk.front().from - lead;
  out += fmt::format("@@ -{} +{} @@\n", range(at, hunk.back().to + trail),
                     range(hunk.front().new_from - lead, hunk.back().new_to + trail));
  for (const Replacement& each : hunk) {
    write(' ', before, at, each.from);
    write('-', before, each.from, each.to);
    write('+', after, each.new_from, each.new_to);
    at = each.to;
  }
  write(' ', before, at, at + trail);
}

std::string file_diff(std::string_view path, std::optional<std::string_view> before,
                      std::optional<std::string_view> after) {
  constexpr std::ptrdiff_t kContext = 3;
  const Lines old_lines = lines_with_ends(before.value_or(""));
  const Lines new_lines = lines_with_ends(after.value_or(""));
  const std::string old_name = diff_name("a/", path);
  const std::string new_name = diff_name("b/", path);
  // A tab tells patch(1) where a name with spaces ends.
  const char* end = path.find(' ') == std::string_view::npos ? "" : "\t";
  std::string out = fmt::format("diff --git {} {}\n", old_name, new_name);
  if (!before || !after) out += fmt::format("{} file mode 100644\n", after ? "new" : "deleted");
  out += fmt::format("--- {}\n+++ {}\n", before ? old_name + end : "/dev/null",
                     after ? new_name + end : "/dev/null");
  const auto changes = replacements(old_lines, new_lines);
  for (std::size_t first = 0, last = 0; first < changes.size(); first = ++last) {
    while (last + 1 < changes.size() && changes[last + 1].from - changes[last].to <= 2 * kContext) {
      ++last;
    }
    write_hunk(std::span{changes}.subspan(first, last - first + 1), old_lines, new_lines, kContext,
               out);
  }
  return out;
}

std::string joined_lines(const Lines& lines, std::ptrdiff_t from, std::ptrdiff_t to) {
  std::string text;
  for (auto at = from; at < to; ++at) text += lines[at];
  return text;
}

/// One side of a merge, read from the top down.
class MergeSide {
 public:
  MergeSide(const Lines& ancestor, std::string_view text)
      : lines_{lines_with_ends(text)}, changes_{replacements(ancestor, lines_)} {}

  [[nodiscard]] std::ptrdiff_t next_change() const {
    return next_ < changes_.size() ? changes_[next_].from : PTRDIFF_MAX;
  }
  /// Maps a line number in the ancestor to this side, given the changes taken so far.
  [[nodiscard]] std::ptrdiff_t own_line(std::ptrdiff_t line) const {
    return next_ == 0 ? line : line - changes_[next_ - 1].to + changes_[next_ - 1].new_to;
  }
  /// Returns the ancestor's line at which the change ends.
  std::ptrdiff_t take_change() { return changes_[next_++].to; }
  [[nodiscard]] const Lines& lines() const { return lines_; }

 private:
  Lines lines_;
  std::vector<Replacement> changes_;
  std::size_t next_ = 0;
};

}  // namespace

std::string unified_diff(std::string_view path, std::optional<std::string_view> before,
                         std::string_view after) {
  return before == after ? "" : file_diff(path, before, after);
}

std::string deletion_diff(std::string_view path, std::string_view before) {
  return file_diff(path, before, std::nullopt);
}

std::optional<std::string> merge_lines(std::string_view ancestor, std::string_view left,
                                       std::string_view right) {
  const Lines common = lines_with_ends(ancestor);
  MergeSide one{common, left};
  MergeSide other{common, right};
  const auto earliest = [&]() -> MergeSide& {
    return one.next_change() <= other.next_change() ? one : other;
  };
  std::string merged;
  std::ptrdiff_t end = 0;
  while (earliest().next_change() != PTRDIFF_MAX) {
    const auto start = earliest().next_change();
    merged += joined_lines(common, end, start);
    const auto one_start = one.own_line(start);
    const auto other_start = other.own_line(start);
    for (end = start; earliest().next_change() <= end;)
      end = std::max(end, earliest().take_change());

    const std::string was = joined_lines(common, start, end);
    const std::string one_text = joined_lines(one.lines(), one_start, one.own_line(end));
    const std::string other_text = joined_lines(other.lines(), other_start, other.own_line(end));
    if (one_text != was && other_text != was && one_text != other_text) return std::nullopt;
    merged += one_text == was ? other_text : one_text;
  }
  return merged + joined_lines(common, end, std::ssize(common));
}

}  // namespace flaky
