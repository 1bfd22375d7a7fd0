#include "source/path_index.hpp"

#include <algorithm>
#include <array>

#include "source/test_places.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace flaky::source {
namespace {

std::vector<std::string_view> name_parts(std::string_view text) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("./\\$+: "), text.size());
    if (end > 0) parts.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

}  // namespace

bool is_foreign_folder(std::string_view name) {
  constexpr std::array<std::string_view, 14> foreign{".git",          ".hg",
                                                     ".svn",          "node_modules",
                                                     "site-packages", "__pycache__",
                                                     ".venv",         ".tox",
                                                     ".nox",          ".gradle",
                                                     ".next",         ".yarn",
                                                     ".bundle",       "bower_components"};
  return is_among(name, foreign);
}

std::string_view folder_of(std::string_view path) {
  const auto slash = path.rfind('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

std::string_view stem_of(std::string_view path) {
  const std::string_view name = file_name_of(path);
  return name.substr(0, name.rfind('.'));
}

std::string path_in(std::string_view folder, std::string_view name) {
  return std::string{folder}.append(folder.empty() ? "" : "/").append(name);
}

bool is_below(std::string_view path, std::string_view folder) {
  return folder.empty() || (path != folder && is_within(path, folder));
}

bool has_tail(std::string_view path, std::string_view tail) {
  return path.ends_with(tail) &&
         (path.size() == tail.size() || path[path.size() - tail.size() - 1] == '/');
}

Paths folders_above(std::string_view path) {
  Paths folders;
  do {
    path = folder_of(path);
    folders.emplace_back(path);
  } while (!path.empty());
  return folders;
}

PathIndex::PathIndex(const Paths& paths) {
  for (const std::string& path : paths) {
    const std::vector<std::string_view> folders = split(folder_of(path), '/');
    if (std::ranges::any_of(folders, is_foreign_folder)) continue;
    for (const std::string_view folder : folders) folder_names_.emplace(folder);
    by_name_.emplace(file_name_of(path), paths_.size());
    paths_.push_back(path);
  }
}

bool PathIndex::has(std::string_view path) const {
  return std::binary_search(paths_.begin(), paths_.end(), path);
}

bool PathIndex::has_folder_named(std::string_view name) const {
  return folder_names_.contains(name);
}

Paths PathIndex::ending_in(std::string_view tail) const {
  Paths found;
  for (auto [at, end] = by_name_.equal_range(file_name_of(tail)); at != end; ++at) {
    if (has_tail(paths_[at->second], tail)) found.push_back(paths_[at->second]);
  }
  return found;
}

Paths PathIndex::in_folder(std::string_view folder) const {
  Paths found;
  for (auto at = std::ranges::lower_bound(paths_, path_in(folder, ""));
       at != paths_.end() && is_below(*at, folder); ++at) {
    if (folder_of(*at) == folder) found.push_back(*at);
  }
  return found;
}

Paths PathIndex::matching(std::string_view claimed) const {
  std::string wanted = replace_all(claimed, "\\", "/");
  while (wanted.starts_with("./") || wanted.starts_with("../")) {
    wanted.erase(0, wanted.find('/') + 1);
  }
  if (std::ranges::any_of(split(wanted, '/'), is_foreign_folder)) return {};
  if (Paths below = ending_in(wanted); !below.empty()) return below;
  for (auto slash = wanted.find('/'); slash != std::string::npos;
       slash = wanted.find('/', slash + 1)) {
    if (has(std::string_view{wanted}.substr(slash + 1))) return {wanted.substr(slash + 1)};
  }
  // A container may have mounted one folder of the repository under a different name.
  if (!wanted.starts_with('/') && !contains(wanted, ":/")) return {};
  for (auto slash = wanted.find('/'); slash != std::string::npos;
       slash = wanted.find('/', slash + 1)) {
    if (Paths below = ending_in(wanted.substr(slash + 1)); !below.empty()) return below;
  }
  return {};
}

LikelyFiles::LikelyFiles(const std::vector<std::string>& paths) {
  for (const std::string_view path : paths) {
    const bool by_folder = path.ends_with("_test.go") && contains(path, "/");
    const auto parts = name_parts(file_name_of(by_folder ? path.substr(0, path.rfind('/')) : path));
    if (!parts.empty()) by_name_.emplace(parts.front(), path);
  }
}

std::vector<std::string_view> LikelyFiles::of(const Test& test) const {
  std::set<std::string_view> words;
  for (const std::string_view text : {test.classname(), std::string_view{test.file}}) {
    for (const std::string_view part : name_parts(text)) words.insert(part);
  }
  const bool has_package = !test.package.empty() && test.package != kRootPackage &&
                           test.package != kUnclearPackage &&
                           !test.package.starts_with(kSomeFolder);
  std::vector<std::string_view> best;
  std::pair<bool, std::ptrdiff_t> best_fit;
  for (const std::string_view word : words) {
    for (auto [next, end] = by_name_.equal_range(word); next != end; ++next) {
      const std::string_view path = next->second;
      if (!seems_to_hold(path, test) || (has_package && !is_within(path, test.package))) continue;
      const std::pair fit{path == test.file,
                          std::ranges::count_if(name_parts(path), [&](std::string_view part) {
                            return words.contains(part);
                          })};
      if (fit > best_fit) best.clear();
      if (fit >= best_fit) best.push_back(path);
      best_fit = std::max(best_fit, fit);
    }
  }
  return best;
}

}  // namespace flaky::source
