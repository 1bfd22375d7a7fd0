#include "source/test_places.hpp"

#include <algorithm>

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
  if (!definition)
    return std::ranges::any_of(changes,
                               [&](const auto& file) { return seems_to_hold(file.first, test); });
  const auto file = changes.find(definition->path);
  if (file == changes.end()) return false;
  return file->second.whole_file ||
         std::ranges::any_of(file->second.lines, [&](std::uint32_t line) {
           return line >= definition->first_line && line <= definition->last_line;
         });
}

}  // namespace flaky::source
