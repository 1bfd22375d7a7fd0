#include "source/changed_tree.hpp"

#include <algorithm>

#include "model/package.hpp"
#include "model/test.hpp"
#include "support/text.hpp"

namespace flaky::source {
namespace {

std::string text_before(std::string_view after, const ChangedLines& changed) {
  const std::vector<std::string_view> lines = split(after, '\n');
  std::string before;
  std::size_t next = 0;
  const auto copy_until = [&](std::size_t end) {
    for (; next < std::min(end, lines.size()); ++next) before.append(lines[next]) += '\n';
  };
  for (const EditedBlock& block : changed.blocks) {
    copy_until(std::max(block.line, 1U) - 1);
    before += block.removed;
    next += block.added_lines;
  }
  copy_until(lines.size());
  return before;
}

}  // namespace

ChangedTree::ChangedTree(SourceTree& after, const ChangedFiles& changes, Side side)
    : after_{after} {
  for (const std::string& path : after.paths()) {
    // A Rust test's id depends on the files above it.
    const bool gives_ids = is_manifest(file_name_of(path)) || path.ends_with(".rs");
    if (changes.contains(path) ? side == Side::after : gives_ids) paths_.push_back(path);
  }
  if (side == Side::after) return;
  for (const auto& file : changes) {
    const ChangedLines& changed = file.second;
    if (changed.is_deleted ? changed.blocks.empty() : changed.is_new || changed.whole_file)
      continue;
    const std::string& path = changed.previous_path.empty() ? file.first : changed.previous_path;
    undone_.emplace(path, &file);
    paths_.push_back(path);
  }
  std::ranges::sort(paths_);
  paths_.erase(std::ranges::unique(paths_).begin(), paths_.end());
}

std::optional<std::string> ChangedTree::read(const std::string& path) {
  const auto undone = undone_.find(path);
  if (undone == undone_.end()) return after_.read(path);
  const auto& [path_after, changed] = *undone->second;
  return text_before(changed.is_deleted ? "" : after_.read(path_after).value_or(""), changed);
}

}  // namespace flaky::source
