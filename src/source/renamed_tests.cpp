#include "source/renamed_tests.hpp"

#include <algorithm>

#include "source/finders/finder.hpp"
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

using Spot = std::pair<std::string, std::size_t>;

Spot spot_of(const Definition& definition) { return {definition.path, definition.node.begin}; }

/// What distinguishes a test from others of the same definition: its name without the titles.
std::string row_of(const Test& test, const Lookup& lookup) {
  const Definition& definition = *lookup.definition;
  std::string_view rest = test.plain_id().substr(test.name_offset);
  // Drop a trailing "[file]", which only distinguishes tests of the same name.
  if (rest.ends_with(std::string{file_name_of(definition.path)} + "]"))
    rest = rest.substr(0, rest.rfind(" ["));
  std::string row;
  for (const std::string& title : definition.titles) {
    const std::string pattern = shown(with_parameters_wild(title));
    for (const std::string_view piece : split(pattern, '*')) {
      const auto at = rest.find(trim(piece));
      const bool is_class =
          &title != &definition.titles.back() && !is_script(definition.language) &&
          definition.language != Language::ruby && definition.language != Language::rust;
      if (at == std::string_view::npos || is_class) continue;
      row += rest.substr(0, at);
      rest.remove_prefix(at + trim(piece).size());
    }
  }
  row = replace_all(replace_all(row.append(rest), " > ", " "), " › ", " ");
  row.erase(0, row.find_first_not_of(" :"));
  // Each subclass runs an inherited test, so include the class.
  if (lookup.whereabouts == Whereabouts::inherited)
    row.append("\n").append(test.classname().substr(test.classname().rfind('.') + 1));
  return row;
}

struct Row {
  std::vector<TestIndex> before;
  std::vector<TestIndex> after;
  std::string file_before;
};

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

TestFates find_renamed_tests(const std::vector<Test>& tests, std::span<const TestIndex> vanished,
                             std::span<const TestIndex> appeared, SourceTree& after,
                             const ChangedFiles& changes, const std::string& tests_root) {
  ChangedTree old_tree{after, changes, ChangedTree::Side::before};
  ChangedTree new_tree{after, changes, ChangedTree::Side::after};
  Locator old_tests{old_tree, tests_root};
  Locator new_tests{new_tree, tests_root};
  std::map<Spot, Spot> successors;
  for (const Successor& one : find_successors(old_tests, new_tests, changes))
    successors.emplace(spot_of(one.before), spot_of(one.after));

  TestFates fates;
  std::map<std::pair<Spot, std::string>, Row> rows;
  for (const TestIndex test : vanished) {
    const Lookup lookup = old_tests.find(tests[test]);
    if (!lookup.definition) continue;
    const auto successor = successors.find(spot_of(*lookup.definition));
    if (successor == successors.end()) {
      (new_tests.find(tests[test]).definition ? fates.kept : fates.deleted).push_back(test);
      continue;
    }
    Row& row = rows[{successor->second, row_of(tests[test], lookup)}];
    row.before.push_back(test);
    row.file_before = lookup.definition->path;
  }
  for (const TestIndex test : rows.empty() ? std::span<const TestIndex>{} : appeared) {
    const Lookup lookup = new_tests.find(tests[test]);
    if (!lookup.definition) continue;
    const auto row = rows.find({spot_of(*lookup.definition), row_of(tests[test], lookup)});
    if (row != rows.end()) row->second.after.push_back(test);
  }
  for (const auto& [key, row] : rows) {
    if (row.before.size() == 1 && row.after.size() == 1) {
      fates.renamed.push_back(
          {row.before[0], row.after[0], RenameGround::source, row.file_before, key.first.first});
    } else {
      fates.kept.insert(fates.kept.end(), row.before.begin(), row.before.end());
    }
  }
  return fates;
}

}  // namespace flaky::source
