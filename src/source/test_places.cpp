#include "source/test_places.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "model/test.hpp"
#include "source/changed_lines.hpp"
#include "source/renamed_tests.hpp"
#include "support/text.hpp"

namespace flaky::source {
namespace {

/// The file that the report gives, or empty if it cannot be inside the repository.
std::string claimed_path(const Test& test) {
  std::string path = replace_all(test.file, "\\", "/");
  if (path.starts_with("./")) path.erase(0, 2);
  return path.starts_with('/') || contains("/" + path, "/../") || contains(path, ":") ? "" : path;
}

bool is_blank_at(std::string_view lines, bool at_start) {
  lines.remove_suffix(1);
  return trim(at_start ? lines.substr(0, lines.find('\n')) : lines.substr(lines.rfind('\n') + 1))
      .empty();
}

std::int64_t lines_changed(const Definition& definition,
                           const std::vector<const EditedBlock*>& edits) {
  const auto holds = [&](std::uint32_t line) {
    return line >= definition.first_line && line <= definition.last_line;
  };
  std::int64_t added = 0;
  for (const EditedBlock* block : edits) {
    const std::uint32_t first = std::max(block->line, definition.first_line);
    const std::uint32_t end = std::min(block->line + block->added_lines, definition.last_line + 1);
    if (first < end) {
      added += end - first;
    } else if (!block->removed.empty()) {
      // A deletion next to the test counts as an edit, unless a blank line separated the two.
      const bool before = holds(block->line - 1);
      const bool after = holds(block->line + block->added_lines);
      const bool cut = (before && after) || (before && !is_blank_at(block->removed, true)) ||
                       (after && block->added_lines == 0 && !is_blank_at(block->removed, false));
      added += cut ? 1 : 0;
    }
  }
  return added;
}

bool seems_to_be_in(const Test& test, const ChangedFiles& files) {
  return std::ranges::any_of(files,
                             [&](const auto& file) { return seems_to_hold(file.first, test); });
}

/// The edited tests in a file that no finder reads, as for minitest, PHPUnit and .NET. Each test is
/// assumed to extend from its reported line to the next test's.
std::set<std::size_t> edited_by_reported_lines(const std::vector<Test>& tests,
                                               const std::string& path,
                                               const ChangedLines& changed) {
  static const RE2 unread{R"(\.(rb|php|cs|fs|vb)$)"};
  if (!RE2::PartialMatch(path, unread) || path.ends_with("_spec.rb")) return {};
  std::multimap<std::uint32_t, std::size_t> by_line;
  for (std::size_t index = 0; index < tests.size(); ++index) {
    const Test& test = tests[index];
    if (test.file.empty() ? seems_to_hold(path, test) : is_same_file(test.file, path))
      by_line.emplace(test.line, index);
  }
  std::set<std::size_t> edited;
  for (const EditedBlock* block : edits_of_tests(changed)) {
    auto first = by_line.lower_bound(block->line);
    const auto end = by_line.lower_bound(block->line + block->added_lines);
    if (first == end && first != by_line.begin() && std::prev(first)->first > 0)
      first = by_line.lower_bound(std::prev(first)->first);
    for (const auto& [line, index] : std::ranges::subrange{first, end}) edited.insert(index);
    // For a test with no reported line, look for its name in the added code.
    for (auto one = by_line.begin(); one != by_line.upper_bound(0); ++one) {
      const std::string_view name = tests[one->second].name();
      if (contains(block->added, " " + std::string{name.substr(0, name.find('('))} + "("))
        edited.insert(one->second);
    }
  }
  return edited;
}

}  // namespace

bool seems_to_hold(std::string_view path, const Test& test) {
  const auto as_segments = [](std::string_view text) {
    std::string segments = "/" + std::string{text} + "/";
    std::ranges::replace_if(
        segments,
        [](char c) {
          return contains(".\\$+:", std::string_view{&c, 1});
        },
        '/');
    return segments;
  };
  if (!test.file.empty() && is_same_file(test.file, path)) return true;
  const auto slash = path.rfind('/');
  const std::string_view name = path.substr(slash + 1);
  const std::string owner = as_segments(test.classname());
  if (name.ends_with(".go")) {
    return name.ends_with("_test.go") && slash != std::string_view::npos &&
           owner.ends_with(as_segments(path.substr(0, slash)));
  }
  const std::string stem = as_segments(name.substr(0, name.rfind('.')));
  return stem != "//" && contains(owner, stem);
}

TestPlaces::TestPlaces(SourceTree* tree, const std::string& tests_root)
    : tree_{tree}, tests_root_{tests_root} {
  if (tree != nullptr) locator_.emplace(*tree, tests_root);
}

std::optional<Definition> TestPlaces::definition_of(const Test& test) {
  return locator_ ? locator_->find(test).definition : std::nullopt;
}

Place TestPlaces::find(const Test& test) {
  if (const auto definition = definition_of(test)) return {definition->path, definition->line};
  std::string claimed = claimed_path(test);
  const bool starts_in_package =
      !claimed.empty() && !is_within(claimed, test.package) && tree_ != nullptr &&
      std::ranges::binary_search(tree_->paths(), test.package + "/" + claimed);
  if (starts_in_package) claimed.insert(0, test.package + "/");
  return {claimed, claimed.empty() ? 0 : test.line};
}

std::int64_t TestPlaces::lines_edited(const Definition& definition, const ChangedFiles& changes) {
  const auto file = changes.find(definition.path);
  if (file == changes.end()) return 0;
  const std::vector<const EditedBlock*>& edits = edits_in(file->second);
  std::int64_t lines = definition.last_line - definition.first_line + 1;
  if (!file->second.whole_file) {
    lines = lines_changed(definition, edits);
  } else if (edits.empty() && !file->second.blocks.empty()) {
    lines = 0;
  }
  return lines > 0 && has_only_moved(definition, changes) ? 0 : lines;
}

bool TestPlaces::has_only_moved(const Definition& definition, const ChangedFiles& changes) {
  const auto [known, added] = moved_.try_emplace(&changes);
  if (added) {
    ChangedTree old_tree{*tree_, changes, ChangedTree::Side::before};
    Locator before{old_tree, tests_root_};
    for (const Successor& one : find_successors(before, *locator_, changes)) {
      if (one.has_same_code) known->second.emplace(one.after.path, one.after.node.begin);
    }
  }
  return known->second.contains({definition.path, definition.node.begin});
}

const std::vector<const EditedBlock*>& TestPlaces::edits_in(const ChangedLines& changed) {
  const auto [known, added] = edits_.try_emplace(&changed);
  if (added) known->second = edits_of_tests(changed);
  return known->second;
}

bool TestPlaces::is_added(const Test& test, const ChangedFiles& changes) {
  const auto definition = definition_of(test);
  const auto file = definition ? changes.find(definition->path) : changes.end();
  if (file == changes.end() || has_only_moved(*definition, changes)) return false;
  return file->second.is_new ||
         (!file->second.whole_file &&
          std::ranges::any_of(file->second.blocks, [&](const EditedBlock& block) {
            return block.removed.empty() && block.line <= definition->line &&
                   definition->line < block.line + block.added_lines;
          }));
}

bool TestPlaces::is_gone(const Test& test) {
  return locator_ && locator_->find(test).whereabouts == Whereabouts::gone;
}

bool TestPlaces::is_edited(const Test& test, const ChangedFiles& changes) {
  if (changes.empty()) return false;
  const auto definition = definition_of(test);
  if (definition) return lines_edited(*definition, changes) > 0;
  return std::ranges::any_of(changes, [&](const auto& file) {
    const ChangedLines& changed = file.second;
    return !changed.is_deleted && !changed.has_only_moved() && seems_to_hold(file.first, test) &&
           (changed.blocks.empty() || !edits_in(changed).empty());
  });
}

bool TestPlaces::is_elsewhere(const Test& test, const ChangedFiles& changes) {
  const auto definition = definition_of(test);
  return definition && !changes.contains(definition->path);
}

bool TestPlaces::is_only_renamed(const Test& test, const ChangedFiles& changes) {
  const auto definition = definition_of(test);
  if (definition) return has_only_moved(*definition, changes);
  return std::ranges::any_of(changes, [&](const auto& file) {
    return file.second.has_only_moved() && seems_to_hold(file.first, test);
  });
}

std::vector<RenamedTest> TestPlaces::find_renames(const std::vector<Test>& tests,
                                                  std::span<const TestIndex> vanished,
                                                  std::span<const TestIndex> appeared,
                                                  const ChangedFiles& changes) {
  if (tree_ == nullptr) return {};
  return find_renamed_tests(tests, vanished, appeared, *tree_, changes, tests_root_).renamed;
}

std::vector<std::string> TestPlaces::edited_tests(const std::vector<Test>& tests,
                                                  const ChangedFiles& changes) {
  // Finding a test means parsing its file, so look only for tests named like a changed one.
  constexpr std::size_t kMostTitlesCompared = 200;
  constexpr std::size_t kRowsAtOnce = 5;
  std::vector<std::string> titles;
  ChangedFiles with_changed_tests;
  for (const auto& [path, changed] : changes) {
    for (const Definition& definition :
         locator_ ? locator_->tests_in(path) : std::vector<Definition>{}) {
      if (lines_edited(definition, changes) == 0) continue;
      titles.push_back(definition.titles.back());
      with_changed_tests[path];
    }
  }
  std::vector<std::tuple<bool, std::int64_t, std::size_t>> ranked;
  std::map<std::pair<std::string, std::uint32_t>, std::size_t> rows;
  for (std::size_t index = 0; index < tests.size() && !titles.empty(); ++index) {
    const Test& test = tests[index];
    const auto has_title = [&](const std::string& title) { return contains(test.id, title); };
    if (titles.size() <= kMostTitlesCompared && std::ranges::none_of(titles, has_title) &&
        !seems_to_be_in(test, with_changed_tests)) {
      continue;
    }
    const auto definition = definition_of(test);
    // Skip inherited tests, which are written in another class.
    if (!definition && seems_to_be_in(test, with_changed_tests) &&
        locator_->find(test).whereabouts != Whereabouts::inherited)
      ranked.emplace_back(true, 0, index);
    if (const std::int64_t lines = definition ? lines_edited(*definition, changes) : 0; lines > 0)
      ranked.emplace_back(++rows[{definition->path, definition->line}] > kRowsAtOnce, -lines,
                          index);
  }
  for (const auto& [path, changed] : changes) {
    for (const std::size_t index : edited_by_reported_lines(tests, path, changed)) {
      if (!with_changed_tests.contains(path))
        ranked.emplace_back(++rows[{path, tests[index].line}] > kRowsAtOnce, -1, index);
    }
  }
  std::ranges::sort(ranked);
  std::vector<std::string> ids;
  ids.reserve(ranked.size());
  for (const auto& [later, lines, index] : ranked) ids.push_back(tests[index].id);
  return ids;
}

}  // namespace flaky::source
