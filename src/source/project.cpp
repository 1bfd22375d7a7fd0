#include "source/project.hpp"

#include <algorithm>
#include <utility>

#include "source/finders/finder.hpp"
#include "source/toml.hpp"
#include "support/filesystem.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace flaky::source {
namespace {

/// Kept low, since a workflow's token has only 1,000 requests an hour for everything.
constexpr std::size_t kSearchAllowance = 300;
constexpr std::size_t kMostWorkflows = 12;

std::string as_folder(std::string_view given) {
  std::string folder = fs::path{given}.lexically_normal().generic_string();
  if (folder.ends_with('/')) folder.pop_back();
  return folder == "." ? "" : folder;
}

}  // namespace

Entry& SourceFile::add(Node syntax, Span whole, std::uint32_t first_line, Node name) {
  Entry& entry = entries.emplace_back();
  entry.path = path;
  entry.language = tree.language();
  entry.line = name.line();
  entry.first_line = first_line;
  entry.last_line = syntax.last_line();
  entry.span = whole;
  entry.node = syntax.span();
  entry.syntax = syntax;
  return entry;
}

bool SourceFile::enter_class(Node syntax, std::vector<std::string> bases,
                             std::vector<ClassOutline>& open) {
  if (open.size() == kMaxScopeDepth) return false;
  auto titles = open.empty() ? std::vector<std::string>{} : open.back().titles;
  titles.emplace_back(syntax.field("name").text());
  open.push_back({std::move(titles), std::move(bases), syntax});
  classes.push_back(open.back());
  return true;
}

std::vector<const Entry*> SourceFile::entries_titled(const std::vector<std::string>& titles) const {
  std::vector<const Entry*> found;
  for (auto [at, end] = by_titles.equal_range(titles); at != end; ++at) {
    found.push_back(&entries[at->second]);
  }
  return found;
}

const ClassOutline* SourceFile::class_titled(const std::vector<std::string>& titles) const {
  const auto found = std::ranges::find(classes, titles, &ClassOutline::titles);
  return found == classes.end() ? nullptr : &*found;
}

std::vector<const ClassOutline*> SourceFile::lineage(const ClassOutline& outline) const {
  std::vector<const ClassOutline*> line{&outline};
  for (std::size_t next = 0; next < line.size(); ++next) {
    for (const std::string& base : line[next]->bases) {
      for (const ClassOutline& other : classes) {
        if (other.titles.back() == base && !is_among(&other, line)) {
          line.push_back(&other);
        }
      }
    }
  }
  return line;
}

const Entry* SourceFile::method_of(const ClassOutline& outline, const std::string& name) const {
  for (const ClassOutline* owner : lineage(outline)) {
    std::vector<std::string> titles = owner->titles;
    titles.push_back(name);
    if (const auto found = entries_titled(titles); !found.empty()) return found.front();
  }
  return nullptr;
}

Project::Project(SourceTree& tree, std::string_view tests_root)
    : tree_{tree},
      folder_{tree.folder()},
      tests_root_{as_folder(tests_root)},
      search_allowance_{kSearchAllowance} {}

const PathIndex& Project::index() { return index_ ? *index_ : index_.emplace(tree_.paths()); }

const std::string& Project::text(const std::string& path) {
  if (const auto known = texts_.find(path); known != texts_.end()) return known->second;
  return texts_[path] = index().has(path) ? tree_.read(path).value_or("") : "";
}

FilePointer Project::file(const std::string& path) {
  if (const auto known = files_.find(path); known != files_.end()) return known->second;
  const std::optional<Language> language = language_of(path);
  if (!language || !index().has(path)) return nullptr;
  std::optional<SyntaxTree> syntax = SyntaxTree::parse(*language, text(path));
  if (!syntax) return files_[path] = nullptr;
  auto parsed = std::make_shared<SourceFile>(SourceFile{.path = path, .tree = std::move(*syntax)});
  finder_for(*language).list(*this, *parsed);
  for (std::size_t at = 0; at < parsed->entries.size(); ++at) {
    parsed->by_titles.emplace(parsed->entries[at].titles, at);
  }
  return files_[path] = std::move(parsed);
}

const json::value& Project::manifest(const std::string& path) {
  if (const auto known = manifests_.find(path); known != manifests_.end()) return known->second;
  return manifests_[path] =
             path.ends_with(".toml") ? parse_toml(text(path)) : json_or_null(text(path));
}

Paths Project::files_above(std::string_view path,
                           const std::function<bool(std::string_view)>& wanted) {
  Paths found;
  for (const std::string& folder : folders_above(path)) {
    const auto [files, is_new] = folder_files_.try_emplace(folder);
    if (is_new) files->second = index().in_folder(folder);
    for (const std::string& candidate : files->second) {
      if (wanted(file_name_of(candidate))) found.push_back(candidate);
    }
  }
  return found;
}

const Paths& Project::test_files(Language language) {
  const Finder& finder = finder_for(language);
  const auto [files, is_new] =
      test_files_.try_emplace(is_script(language) ? Language::javascript : language);
  if (!is_new) return files->second;
  for (const std::string& path : index().all()) {
    const std::optional<Language> own = language_of(path);
    if (own && &finder_for(*own) == &finder && finder.is_test_file(path)) {
      files->second.push_back(path);
    }
  }
  return files->second;
}

Paths Project::workflows() {
  Paths paths = index().in_folder(".github/workflows");
  std::ranges::stable_partition(paths, [](const std::string& path) {
    return contains(file_name_of(path), "test") || contains(file_name_of(path), "ci");
  });
  if (!tree_.reads_are_free() && paths.size() > kMostWorkflows) paths.resize(kMostWorkflows);
  return paths;
}

Paths Project::affordable(const Paths& paths, std::size_t most) {
  if (tree_.reads_are_free()) return paths;
  Paths chosen;
  for (const std::string& path : paths) {
    if (!texts_.contains(path)) {
      if (most == 0 || search_allowance_ == 0) continue;
      --most;
      --search_allowance_;
    }
    chosen.push_back(path);
  }
  return chosen;
}

bool Project::is_in_package(std::string_view path, std::string_view package) {
  if (package.empty() || package == kUnclearPackage) return true;
  const std::string full = path_in(folder_, path);
  if (package.starts_with(kSomeFolder))
    return contains("/" + full, std::string{package.substr(1)} + "/");
  if (package == kRootPackage) package = "";
  const Paths manifests = files_above(path, is_manifest);
  return is_below(full, package) &&
         (manifests.empty() || is_within(package, folder_of(path_in(folder_, manifests.front()))));
}

bool Project::may_be_in_submodule(std::string_view path) {
  return std::ranges::any_of(split(text(".gitmodules"), '\n'), [&](std::string_view line) {
    if (!trim(line).starts_with("path")) return false;
    const std::string_view folder = file_name_of(trim(line.substr(line.find('=') + 1)));
    return contains("/" + std::string{path}, "/" + std::string{folder} + "/");
  });
}

void Project::write(const std::string& path, std::optional<std::string> content) {
  if (index().has(path) != content.has_value()) {
    index_.reset();
    folder_files_.clear();
  }
  texts_[path] = content.value_or("");
  files_.erase(path);
  manifests_.erase(path);
  tree_.write(path, std::move(content));
}

}  // namespace flaky::source
