#include "source/test_places.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "support/text.hpp"

namespace flaky::source {
namespace {

/// The report's own claim, if it names a place that can be inside the repository.
std::string claimed_path(const Test& test) {
  std::string path = replace_all(test.file, "\\", "/");
  if (path.starts_with("./")) path.erase(0, 2);
  return path.starts_with('/') || contains("/" + path, "/../") || contains(path, ":") ? "" : path;
}

/// Whether the test's file, class or package is named like the path.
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
  if (!test.file.empty() &&
      ("/" + replace_all(test.file, "\\", "/")).ends_with("/" + std::string{path}))
    return true;
  const auto slash = path.rfind('/');
  const std::string_view name = path.substr(slash + 1);
  const std::string owner = as_segments(test.classname());
  if (name.ends_with("_test.go")) {
    return slash != std::string_view::npos && owner.ends_with(as_segments(path.substr(0, slash)));
  }
  const std::string stem = as_segments(name.substr(0, name.rfind('.')));
  return stem != "//" && contains(owner, stem);
}

std::int64_t lines_changed(const Definition& definition, const ChangedFiles& changes) {
  const auto file = changes.find(definition.path);
  if (file == changes.end()) return 0;
  if (file->second.whole_file) return definition.last_line - definition.first_line + 1;
  const auto holds = [&](std::uint32_t line) {
    return line >= definition.first_line && line <= definition.last_line;
  };
  const auto touches = [&](const RemovedLines& gone) {
    const bool before = holds(gone.line - 1);
    const bool after = holds(gone.line);
    return (before && after) || (before && !gone.starts_blank) || (after && !gone.ends_blank);
  };
  const ChangedLines& changed = file->second;
  const std::int64_t added = std::ranges::count_if(changed.added, holds);
  if (added == 0 && std::ranges::none_of(changed.removals, touches)) return 0;
  // A rename changes only the line with the name, and ranks below any other change.
  return 1 + added - std::ranges::count(changed.added, definition.line) + (added == 0 ? 1 : 0);
}

bool seems_to_be_in(const Test& test, const ChangedFiles& files) {
  return std::ranges::any_of(files,
                             [&](const auto& file) { return seems_to_hold(file.first, test); });
}

}  // namespace

TestPlaces::TestPlaces(SourceTree* tree, const std::string& tests_root) {
  if (tree != nullptr) locator_.emplace(*tree, tests_root);
}

std::optional<Definition> TestPlaces::definition_of(const Test& test) {
  return locator_ ? locator_->find(test).definition : std::nullopt;
}

Place TestPlaces::find(const Test& test) {
  if (const auto definition = definition_of(test)) return {definition->path, definition->line};
  const std::string claimed = claimed_path(test);
  return {claimed, claimed.empty() ? 0 : test.line};
}

bool TestPlaces::is_edited(const Test& test, const ChangedFiles& changes) {
  if (changes.empty()) return false;
  const auto definition = definition_of(test);
  return definition ? lines_changed(*definition, changes) > 0 : seems_to_be_in(test, changes);
}

bool TestPlaces::is_elsewhere(const Test& test, const ChangedFiles& changes) {
  const auto definition = definition_of(test);
  return definition && !changes.contains(definition->path);
}

std::vector<std::string> TestPlaces::edited_tests(const std::vector<Test>& tests,
                                                  const ChangedFiles& changes) {
  // Finding a test means parsing its file, so only those named like a changed one are looked for.
  constexpr std::size_t kMostTitlesCompared = 200;
  constexpr std::size_t kRowsAtOnce = 5;
  std::vector<std::string> titles;
  ChangedFiles with_changed_tests;
  for (const auto& [path, changed] : changes) {
    for (const Definition& definition :
         locator_ ? locator_->tests_in(path) : std::vector<Definition>{}) {
      if (lines_changed(definition, changes) == 0) continue;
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
    if (!definition && seems_to_be_in(test, with_changed_tests))
      ranked.emplace_back(true, 0, index);
    if (const std::int64_t lines = definition ? lines_changed(*definition, changes) : 0; lines > 0)
      ranked.emplace_back(++rows[{definition->path, definition->line}] > kRowsAtOnce, -lines,
                          index);
  }
  std::ranges::sort(ranked);
  std::vector<std::string> ids;
  ids.reserve(ranked.size());
  for (const auto& [later, lines, index] : ranked) ids.push_back(tests[index].id);
  return ids;
}

}  // namespace flaky::source
