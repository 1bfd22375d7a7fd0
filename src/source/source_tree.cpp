#include "source/source_tree.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <system_error>
#include <utility>

#include "source/path_index.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/paths.hpp"
#include "support/text.hpp"

namespace flaky::source {
namespace {

/// A folder named `build` can hold tests, so recognise generated folders by files in or beside
/// them.
bool is_generated_folder(const fs::path& folder) {
  constexpr std::array<std::string_view, 4> inside{"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG",
                                                   "CMakeCache.txt"};
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> beside{
      {{"target", "pom.xml"},
       {"target", "Cargo.toml"},
       {"build", "build.gradle"},
       {"build", "build.gradle.kts"},
       {"dist", "package.json"},
       {"coverage", "package.json"}}};
  const std::string name = folder.filename().string();
  const auto holds = [&](std::string_view file) { return is_there(folder / file); };
  const auto is_output = [&](const auto& rule) {
    return name == rule.first && is_there(folder.parent_path() / rule.second);
  };
  const bool is_python_build = name == "lib" && folder.parent_path().filename() == "build" &&
                               (holds("../../setup.py") || holds("../../pyproject.toml"));
  return is_foreign_folder(name) || is_python_build || std::ranges::any_of(inside, holds) ||
         std::ranges::any_of(beside, is_output);
}

}  // namespace

const std::vector<std::string>& OverlayTree::paths() { return paths_ ? *paths_ : base_->paths(); }

std::optional<std::string> OverlayTree::read(const std::string& path) { return loaded(path).after; }

void OverlayTree::write(const std::string& path, std::optional<std::string> content) {
  FileEdit& file = loaded(path);
  if (file.after.has_value() != content.has_value()) {
    if (!paths_) paths_ = base_->paths();
    const auto at = std::ranges::lower_bound(*paths_, path);
    const bool listed = at != paths_->end() && *at == path;
    if (content && !listed) paths_->insert(at, path);
    if (!content && listed) paths_->erase(at);
  }
  file.after = std::move(content);
}

std::vector<FileEdit> OverlayTree::edits() const {
  std::vector<FileEdit> changed;
  for (const auto& [path, file] : files_) {
    if (file.before != file.after) changed.push_back(file);
  }
  return changed;
}

FileEdit& OverlayTree::loaded(const std::string& path) {
  if (const auto known = files_.find(path); known != files_.end()) return known->second;
  const std::optional<std::string> content = base_->read(path);
  return files_.emplace(path, FileEdit{path, content, content}).first->second;
}

LocalTree::LocalTree(fs::path root) : root_{std::move(root)} {
  if (!is_folder(root_)) throw Error{"The repository root " + root_.string() + " is not a folder."};
}

fs::path LocalTree::repository_root() const {
  const fs::path own = fs::canonical(root_);
  return clone_holding(own).value_or(own);
}

std::string LocalTree::folder() const {
  const std::string folder = fs::canonical(root_).lexically_relative(repository_root());
  return folder == "." ? "" : folder;
}

const std::vector<std::string>& LocalTree::paths() {
  if (paths_) return *paths_;
  std::vector<std::string> found;
  std::vector<std::string> folders{""};
  while (!folders.empty()) {
    const std::string folder = std::move(folders.back());
    folders.pop_back();
    std::error_code failed;
    for (fs::directory_iterator entry{root_ / folder, failed}, end; !failed && entry != end;
         entry.increment(failed)) {
      std::error_code ignored;
      if (entry->is_symlink(ignored)) continue;
      const std::string path = folder + entry->path().filename().string();
      if (entry->is_regular_file(ignored)) {
        found.push_back(path);
      } else if (entry->is_directory(ignored) && !is_generated_folder(entry->path())) {
        folders.push_back(path + "/");
      }
    }
  }
  std::ranges::sort(found);
  return paths_.emplace(std::move(found));
}

std::optional<std::string> LocalTree::read(const std::string& path) {
  if (!is_inside(path) || !is_file(root_ / path)) return std::nullopt;
  return read_file(root_ / path);
}

void LocalTree::apply(const std::vector<FileEdit>& edits) {
  for (const FileEdit& edit : edits) {
    if (!is_inside(edit.path)) {
      throw Error{"Cannot write " + clean_line(edit.path) +
                  ": it leads through a link or out of the repository. Nothing was written."};
    }
    if (read(edit.path) != edit.before) {
      throw Error{clean_line(edit.path) +
                  " changed while it was being edited. Nothing was written; run this again."};
    }
  }
  for (const FileEdit& edit : edits) {
    const fs::path file = root_ / edit.path;
    std::error_code failed;
    if (edit.after) {
      fs::create_directories(file.parent_path(), failed);
      write_file(file, *edit.after);
    } else if (fs::remove(file, failed); failed) {
      throw Error{"Cannot delete " + file.string() + ": " + failed.message() + "."};
    } else if (contains(edit.path, "/")) {
      fs::remove(file.parent_path(), failed);  // Succeeds only if the folder is now empty.
    }
  }
  paths_.reset();
}

bool LocalTree::is_inside(const std::string& path) const {
  if (path.find('\0') != std::string::npos) return false;
  fs::path reached = root_;
  for (const std::string_view part : split(path, '/')) {
    if (!is_plain_name(part) || (kSystem.ignores_case ? lowercase(part) : part) == ".git")
      return false;
    reached /= part;
    std::error_code ignored;
    if (fs::is_symlink(reached, ignored)) return false;
  }
  return true;
}

}  // namespace flaky::source
