#include "setup/layout.hpp"

#include <re2/re2.h>

#include <algorithm>

namespace flaky::setup {
namespace {

/// Below `src`, such names are those of the project's own packages, as in com/acme/samples.
bool is_the_projects_own(std::string_view folder) {
  static const RE2 foreign{
      R"(/(?:\.[^/]+|vendor|third[_-]?party|extern(?:al)?|examples?|samples?|templates?|)"
      R"((?:__|test[_-]?)?fixtures?(?:__)?|test[_-]?data|_deps|buildSrc)/)"};
  const std::string path = "/" + std::string{folder} + "/";
  return !RE2::PartialMatch(path.substr(0, path.find("/src/")) + "/", foreign);
}

}  // namespace

Layout::Layout(source::SourceTree& tree) : project_{tree, ""} {
  for (const std::string& path : project_.index().all()) {
    if (is_the_projects_own(source::folder_of(path))) files_.push_back(path);
  }
}

source::Paths Layout::files_named(std::string_view expression) const {
  const RE2 pattern{std::string{expression}};
  source::Paths found;
  for (const std::string& path : files_) {
    if (RE2::FullMatch(std::string{file_name_of(path)}, pattern)) found.push_back(path);
  }
  return found;
}

bool Layout::has(std::string_view folder, std::string_view name) {
  return project_.index().has(source::path_in(folder, name));
}

const std::string& Layout::text(std::string_view folder, std::string_view name) {
  return project_.text(source::path_in(folder, name));
}

const json::value& Layout::manifest(std::string_view folder, std::string_view name) {
  return project_.manifest(source::path_in(folder, name));
}

std::optional<std::string> Layout::nearest_with(const std::string& folder, source::Words names) {
  for (const std::string& above : source::folders_above(source::path_in(folder, "file"))) {
    if (std::ranges::any_of(names, [&](auto name) { return has(above, name); })) return above;
  }
  return std::nullopt;
}

std::optional<std::string> Layout::highest_with(const std::string& folder, source::Words names) {
  std::optional<std::string> highest;
  for (const std::string& above : source::folders_above(source::path_in(folder, "file"))) {
    if (std::ranges::any_of(names, [&](auto name) { return has(above, name); })) highest = above;
  }
  return highest;
}

std::map<std::string, std::string> Layout::workflows() {
  std::map<std::string, std::string> texts;
  for (const std::string& path : project_.workflows()) texts[path] = project_.text(path);
  return texts;
}

bool is_plain_word(std::string_view word) {
  static const RE2 plain{R"(\w[\w./:@+-]*)"};
  return RE2::FullMatch(std::string{word}, plain);
}

}  // namespace flaky::setup
