#include "source/finders/script.hpp"

#include <algorithm>

#include "source/finders/finder.hpp"
#include "support/text.hpp"

namespace flaky::source {
namespace script {
namespace {

using FullTitles = std::vector<std::string>;

constexpr std::size_t kMostFilesParsedAtOnce = 500;
constexpr std::size_t kMostFilesFetchedAtOnce = 20;
/// Applies only if each read costs an API request.
constexpr std::size_t kMostFilesSearched = 200;

bool is_test_file(std::string_view path) {
  const std::string_view stem = stem_of(path);
  const std::string folder = "/" + std::string{folder_of(path)} + "/";
  return !stem.ends_with(".d") &&
         (contains_any(file_name_of(path), {".test.", ".spec.", "_test.", "-test.", "_spec.",
                                            "-spec.", ".e2e.", ".cy."}) ||
          stem == "test" ||
          contains_any(folder, {"/__tests__/", "/test/", "/tests/", "/spec/", "/e2e/"}));
}

/// The candidates for a test's full title. Reporters put it in the name, the classname, or both.
FullTitles full_titles(const Test& test) {
  const std::string name{test.name()};
  const std::string classname{test.classname()};
  if (test.runner == Runner::playwright) {  // The project follows or precedes the name.
    const bool leads = name.starts_with('[') && contains(name, "] ");
    return {name, leads ? name.substr(name.find("] ") + 2) : std::string{unqualified(name)}};
  }
  if (classname.empty() || name.ends_with(classname) || is_script_file(classname)) return {name};
  if (classname.ends_with(name)) return {classname + " " + name, classname};
  return {classname + " " + name, name};
}

bool is_build_output(std::string_view path) {
  return contains_any("/" + replace_all(path, "\\", "/"),
                      {"/dist/", "/build/", "/out/", "/lib/", "/.tmp/", "/built/"});
}

/// The files for a reported path. A compiled test has the output's path, so find its source by
/// name.
Paths sources_of(Project& project, std::string_view claimed) {
  Paths paths = project.index().matching(claimed);
  if (!is_build_output(claimed)) return paths;
  Paths sources = project.index().ending_in(std::string{stem_of(claimed)} + ".ts");
  return paths.empty() ? sources : paths;
}

/// The test files whose names appear in the test's id, as `cart.test.js` does in "Cart pays".
Paths namesake_files(Project& project, const Test& test) {
  Paths paths;
  const std::string id = replace_all(lowercase(test.id), " ", "");
  for (const std::string& path : project.test_files(Language::javascript)) {
    std::string subject = lowercase(split(file_name_of(path), '.').front());
    std::erase_if(subject, [](char c) { return c == '-' || c == '_'; });
    if (contains(id, subject)) paths.push_back(path);
  }
  return paths;
}

/// For reporters that give a file and only the test's own title.
std::optional<Match> find_by_last_title(Project& project, const Test& test, const Paths& paths) {
  if (test.runner == Runner::vitest || test.runner == Runner::playwright) return std::nullopt;
  std::vector<Match> matches;
  for (const std::string& path : paths) {
    const FilePointer file = project.file(path);
    if (!file) continue;
    for (const Entry& entry : file->entries) {
      if (entry.titles.back() == test.name()) matches.push_back(defined_at(file, entry));
    }
  }
  if (matches.empty()) return std::nullopt;
  return best_of(project, test, std::move(matches));
}

/// Whether the test's id may be one of the file's titles with extra text, such as a project's name.
bool holds_a_title_of(const SourceFile& file, const Test& test) {
  const std::string key = title_key(test.id);
  return std::ranges::any_of(file.entries, [&](const Entry& entry) {
    return key.ends_with(" " + entry.pattern) || contains(key, entry.pattern + " @") ||
           contains(key, entry.pattern + " [");
  });
}

Match absent(Project& project, const Test& test, const Paths& paths) {
  const bool is_test = !contains(test.name(), "\" hook") && !is_script_file(test.name());
  std::vector<Match> matches;
  for (const std::string& path : paths) {
    const FilePointer file = project.file(path);
    if (!file) return unreadable(path);
    const bool is_utf8 = !contains(clean_text(file->text()), "\uFFFD");
    matches.push_back(absent_from(*file, is_test && is_utf8 && !holds_a_title_of(*file, test) &&
                                             cannot_generate(*file, full_titles(test))));
    if (matches.back().whereabouts != Whereabouts::gone) break;
  }
  return best_of(project, test, std::move(matches));
}

Match find_in_claimed(Project& project, const Test& test, std::string_view claimed) {
  const Paths paths = sources_of(project, claimed);
  if (paths.empty()) {
    const bool was_ours = !project.test_files(Language::javascript).empty() &&
                          !is_build_output(claimed) && !contains(claimed, "node_modules") &&
                          !claimed.starts_with("..") && !project.may_be_in_submodule(claimed) &&
                          !contains(claimed, ".feature.");
    return was_ours ? file_is_gone(claimed) : no_source();
  }
  if (auto match = find_titled(project, test, paths, full_titles(test))) return *match;
  if (auto match = find_by_last_title(project, test, paths)) return *match;
  return absent(project, test, paths);
}

Match search(Project& project, const Test& test) {
  if (test.runner != Runner::unknown && !runs_scripts(test.runner)) return no_source();
  const Paths& all = project.test_files(Language::javascript);
  // Only a full search shows that a title is unique, so take this shortcut only if that is costly.
  if (all.size() > (project.reads_are_free() ? kMostFilesParsedAtOnce : kMostFilesFetchedAtOnce)) {
    const Paths likely = project.affordable(namesake_files(project, test), kMostFilesSearched);
    const auto match = find_titled(project, test, likely, full_titles(test));
    if (match && match->whereabouts == Whereabouts::found && !match->entry->parametrised) {
      return *match;
    }
  }
  const Paths paths = project.affordable(all, kMostFilesSearched);
  if (auto match = find_titled(project, test, paths, full_titles(test))) return *match;
  if (test.runner != Runner::jest && test.runner != Runner::mocha) return no_source();
  if (paths.size() < all.size()) {
    return {Whereabouts::not_found,
            "its report names no file, and there are too many test files to search"};
  }
  const bool is_gone = absent(project, test, paths).whereabouts == Whereabouts::gone &&
                       project.text(".gitmodules").empty();
  return is_gone ? Match{Whereabouts::gone, "no test file defines it any longer"} : no_source();
}

Match find(Project& project, const Test& test) {
  const std::string_view claimed = is_script_file(test.file) ? test.file : test.classname();
  // A title can end in ".js" too; Jest repeats it as the name, and Mocha ends the name with it.
  const bool is_path = is_script_file(test.file) ||
                       (is_script_file(claimed) && !test.name().ends_with(claimed) &&
                        (is_test_file(claimed) || !project.index().matching(claimed).empty()));
  Match match = is_path ? find_in_claimed(project, test, claimed) : search(project, test);
  // If the id does not include the path, the test may have moved to another file.
  if (is_path && match.whereabouts == Whereabouts::gone && !is_script_file(test.classname())) {
    if (Match moved = search(project, test); moved.entry != nullptr) match = std::move(moved);
  }
  if (match.entry != nullptr) match.runner = runner_of(project, *match.file, test.runner);
  return match;
}

}  // namespace
}  // namespace script

const Finder kScriptFinder{script::is_test_file, script::list_tests, script::find};

}  // namespace flaky::source
