#include <re2/re2.h>

#include <algorithm>
#include <cctype>

#include "source/finders/finder.hpp"
#include "source/words.hpp"
#include "support/text.hpp"

namespace flaky::source {
namespace golang {
namespace {

bool is_test_file(std::string_view path) { return path.ends_with("_test.go"); }

bool is_test_name(std::string_view name) {
  return std::ranges::any_of(Words{"Test", "Example", "Fuzz"}, [&](std::string_view prefix) {
    return name.starts_with(prefix) && name != "TestMain" &&
           (name == prefix || std::islower(static_cast<unsigned char>(name[prefix.size()])) == 0);
  });
}

std::string module_named_in(Project& project, const std::string& go_mod) {
  static const RE2 directive{R"((?m)^(?:\x{feff})?\s*module\s+"?([^\s"]+))"};
  std::string module;
  RE2::PartialMatch(project.text(go_mod), directive, &module);
  return module;
}

std::string import_path_of(Project& project, std::string_view path) {
  std::string folder{folder_of(path)};
  const Paths modules = project.files_above(path, {"go.mod"});
  if (modules.empty()) return folder;
  std::string below = folder.substr(folder_of(modules.front()).size());
  if (!below.empty() && !below.starts_with('/')) below.insert(0, "/");
  return module_named_in(project, modules.front()) + below;
}

void list(Project& project, SourceFile& file) {
  if (!is_test_file(file.path)) return;
  const std::string package = import_path_of(project, file.path);
  for (const Node node : file.tree.root().children()) {
    const Node name = node.field("name");
    if (!node.type().ends_with("_declaration") || !is_test_name(name.text())) continue;
    Entry& entry = file.add(node, node.span(), node.line(), name);
    entry.runner = Runner::go;
    entry.classname = package;
    entry.name = name.text();
    // A suite's methods are reported as subtests of the function that runs the suite.
    if (node.is("method_declaration")) {
      entry.titles.emplace_back(node.field("receiver").first_child().field("type").text());
    }
    entry.titles.push_back(entry.name);
  }
}

/// The folder of an import path, using the go.mod whose module is its longest prefix.
std::optional<std::string> folder_of_package(Project& project, std::string_view package) {
  std::optional<std::string> folder;
  std::size_t longest = 0;
  for (const std::string& go_mod : project.affordable(project.index().ending_in("go.mod"), 30)) {
    const std::string module = module_named_in(project, go_mod);
    if (module.size() <= longest || !(package == module || is_below(package, module))) continue;
    longest = module.size();
    folder = package == module ? std::string{folder_of(go_mod)}
                               : path_in(folder_of(go_mod), package.substr(longest + 1));
  }
  return folder;
}

std::vector<Match> functions_named(Project& project, const Paths& paths, std::string_view name) {
  std::vector<Match> matches;
  for (const std::string& path : paths) {
    if (!contains_word(project.text(path), name)) continue;
    const FilePointer file = project.file(path);
    if (!file) return {unreadable(path)};
    for (const Entry& entry : file->entries) {
      if (entry.name == name) matches.push_back(defined_at(file, entry));
    }
    if (!matches.empty()) break;
    if (file->tree.error_count() > 0) return {absent_from(*file, false)};
  }
  return matches;
}

Match find(Project& project, const Test& test) {
  const std::vector<std::string_view> names = split(test.name(), '/');
  if (!is_test_name(names[0]) || leading_identifier(names[0]) != names[0]) return no_source();
  const std::optional<std::string> folder = folder_of_package(project, test.classname());
  Paths paths;
  if (folder) {
    paths = project.index().in_folder(*folder);
  } else if (!test.classname().empty()) {  // Some reporters give only the package's last part.
    for (const std::string& path : project.test_files(Language::go)) {
      if (has_tail(folder_of(path), test.classname())) paths.push_back(path);
    }
  }
  std::erase_if(paths, std::not_fn(is_test_file));
  std::vector<Match> matches;
  if (names.size() > 1 && is_test_name(names[1])) {
    matches = functions_named(project, paths, names[1]);
    std::erase_if(matches, [](auto& match) {
      return match.entry == nullptr || !match.entry->syntax.is("method_declaration");
    });
  }
  if (matches.size() != 1) matches = functions_named(project, paths, names[0]);
  if (!matches.empty()) return best_of(project, test, std::move(matches));
  if (!folder || project.may_be_in_submodule(*folder + "/")) return no_source();
  return {Whereabouts::gone, "it is no longer defined in " + std::string{test.classname()}};
}

}  // namespace
}  // namespace golang

const Finder kGoFinder{golang::is_test_file, golang::list, golang::find};

}  // namespace flaky::source
