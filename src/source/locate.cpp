#include "source/locate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>

#include "model/run_cells.hpp"
#include "source/finders/finder.hpp"
#include "source/path_index.hpp"
#include "source/project.hpp"
#include "source/test_places.hpp"
#include "support/error.hpp"
#include "support/paths.hpp"
#include "support/ranges.hpp"
#include "support/secrets.hpp"
#include "support/text.hpp"

namespace flaky::source {
namespace {

bool lies_in(const fs::path& path, const fs::path& folder) {
  const fs::path relative = path.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

std::vector<fs::path> existing_sources(const std::vector<std::string>& names,
                                       const fs::path& root) {
  std::vector<fs::path> sources;
  for (const std::string& name : names) {
    std::error_code missing;
    fs::path path = fs::canonical(name, missing);
    if (missing) path = fs::canonical(root / name, missing);
    if (missing) throw Error{"Source not found: " + name};
    sources.push_back(std::move(path));
  }
  return sources;
}

fs::path root_for(const std::vector<fs::path>& sources, const std::string& usual_root,
                  bool root_is_fixed) {
  const auto holds_all = [&](const fs::path& folder) {
    return std::ranges::all_of(sources,
                               [&](const fs::path& path) { return lies_in(path, folder); });
  };
  std::error_code missing;
  fs::path root = fs::canonical(usual_root, missing);
  if (missing) throw Error{"The repository root " + usual_root + " is not a folder."};
  if (holds_all(root)) return root;
  if (root_is_fixed) {
    throw UsageError{fmt::format("Every SOURCE must be inside --repo-root, {}.", root.string())};
  }
  for (root = sources[0];
       root.has_relative_path() && (!fs::is_directory(root) || !holds_all(root));)
    root = root.parent_path();
  return clone_holding(root).value_or(root);
}

/// The path of the file called `name`. Empty unless only one has that name or fits the test.
std::string find_failed_file(const std::string& name, const Test& test, SourceTree& tree) {
  auto named = filtered(tree.paths(), [&](auto& path) { return file_name_of(path) == name; });
  const auto is_in_package = [&](const std::string& path) { return is_within(path, test.package); };
  if (std::ranges::any_of(named, is_in_package)) std::erase_if(named, std::not_fn(is_in_package));
  if (named.size() > 1) {
    std::erase_if(named, [&](const std::string& path) {
      return contains(test.file, "/") ? !is_same_file(path, test.file) : !seems_to_hold(path, test);
    });
  }
  return named.size() == 1 ? named.front() : "";
}

}  // namespace

Test Definition::as_test() const {
  const std::string prefix = classname.empty() ? "" : clean_line(classname) + "::";
  return {.id = prefix + clean_line(name),
          .name_offset = static_cast<std::uint32_t>(prefix.size()),
          .runner = runner,
          .file = path,
          .line = line};
}

Locator::Locator(SourceTree& tree, std::string_view tests_root)
    : project_{std::make_unique<Project>(tree, tests_root)} {}
Locator::~Locator() = default;

Lookup Locator::find(const Test& test) { return find_test(*project_, test).as_lookup(); }

std::vector<Definition> Locator::tests_in(const std::string& path) {
  std::vector<Definition> tests;
  if (const FilePointer file = project_->file(path)) {
    for (const Entry& entry : file->entries) {
      if (entry.listed) tests.push_back(entry);
    }
  }
  return tests;
}

std::vector<std::string> Locator::test_files() {
  return filtered(project_->index().all(), [](const std::string& path) {
    const std::optional<Language> language = language_of(path);
    return language && finder_for(*language).is_test_file(path);
  });
}

const SyntaxTree* Locator::syntax(const std::string& path) {
  const FilePointer file = project_->file(path);
  return file ? &file->tree : nullptr;
}

Selection select_sources(const std::vector<std::string>& names, const std::string& usual_root,
                         bool root_is_fixed) {
  std::vector<fs::path> paths = existing_sources(names, usual_root);
  fs::path root = root_for(paths, usual_root, root_is_fixed);
  return {std::move(root), std::move(paths)};
}

std::vector<Definition> selected_tests(const Selection& selection, Locator& locator,
                                       std::vector<Warning>& warnings) {
  const fs::path& root = selection.root;
  std::vector<Definition> tests;
  std::set<std::string> read;
  for (const fs::path& source : selection.paths) {
    const std::string relative = source == root ? "" : source.lexically_relative(root).string();
    std::vector<std::string> files{relative};
    if (fs::is_directory(source)) {
      files = locator.test_files();
      std::erase_if(files, [&](const std::string& file) { return !is_below(file, relative); });
    }
    bool any = false;
    for (const std::string& file : files) {
      const auto found = locator.tests_in(file);
      any = any || !found.empty();
      if (read.insert(file).second) tests.insert(tests.end(), found.begin(), found.end());
    }
    if (!any) {
      warnings.push_back({relative.empty() ? "." : relative,
                          "no tests in Python, JavaScript, TypeScript, Java, Go, Ruby or Rust"});
    }
  }
  return tests;
}

void add_statements(History& runs, SourceTree& tree) {
  constexpr std::size_t kMostErrors = 200;
  constexpr std::size_t kStatementBytes = 200;
  std::size_t errors = 0;
  for (Run& run : runs.runs) {
    const auto column = run.named.find(run_column::kErrors);
    if (column == run.named.end()) continue;
    for (Cell& cell : column->second) {
      const ErrorDetail error = error_in(cell.key, cell.value);
      if (error.line == 0 || !error.statement.empty() || ++errors > kMostErrors) continue;
      const std::string path = find_failed_file(error.file, runs.tests[cell.test], tree);
      const std::string text = path.empty() ? "" : tree.read(path).value_or("");
      const std::vector<std::string_view> lines = split(text, '\n');
      if (error.line <= lines.size())
        cell.value = truncate(redact(clean_line(trim(lines[error.line - 1]))), kStatementBytes);
    }
  }
}

}  // namespace flaky::source
