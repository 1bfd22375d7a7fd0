#include <algorithm>

#include "source/finders/finder.hpp"
#include "source/words.hpp"
#include "support/text.hpp"

namespace flaky::source {
namespace rust {
namespace {

using Titles = std::vector<std::string>;

/// One test binary of a package, with the id that nextest gives it.
struct Target {
  std::string binary_id;
  std::string root;
};

/// Adds the targets that the manifest lists under `kind`, and those that Cargo finds in `folder`.
void add_targets(Project& project, const std::string& manifest, std::string_view kind,
                 std::string_view folder, const std::string& prefix, std::vector<Target>& targets) {
  const std::string_view package = folder_of(manifest);
  for (const json::value& listed : json_array(project.manifest(manifest), kind)) {
    const std::string path = json_text(listed, "path");
    if (path.empty()) continue;
    targets.push_back({prefix + json_text(listed, "name"), path_in(package, path)});
  }
  if (json_at(project.manifest(manifest), "package/auto" + std::string{kind} + "s") == false) {
    return;
  }
  const std::string home = path_in(package, folder);
  const auto add = [&](std::string_view name, const std::string& root) {
    if (std::ranges::find(targets, root, &Target::root) != targets.end()) return;
    targets.push_back({prefix + std::string{name}, root});
  };
  for (const std::string& path : project.index().in_folder(home)) {
    if (path.ends_with(".rs")) add(stem_of(path), path);
  }
  for (const std::string& path : project.index().ending_in("main.rs")) {
    if (folder_of(folder_of(path)) == home) add(file_name_of(folder_of(path)), path);
  }
}

std::vector<Target> targets_of(Project& project, const std::string& manifest) {
  const std::string name = json_text(project.manifest(manifest), "package/name");
  if (name.empty()) return {};
  const std::string library = json_text(project.manifest(manifest), "lib/path");
  const std::string_view package = folder_of(manifest);
  std::vector<Target> targets{{name, path_in(package, library.empty() ? "src/lib.rs" : library)}};
  add_targets(project, manifest, "bin", "src/bin", name + "::bin/", targets);
  add_targets(project, manifest, "test", "tests", name + "::", targets);
  const std::string program = path_in(package, "src/main.rs");
  if (std::ranges::find(targets, program, &Target::root) == targets.end()) {
    targets.push_back({name + "::bin/" + name, program});
  }
  std::erase_if(targets, [&](const Target& target) { return !project.index().has(target.root); });
  return targets;
}

/// The binary that `path` is compiled into, and then the modules that lead to it.
Titles address_of(Project& project, const std::string& path) {
  const Paths manifests = project.files_above(path, {"Cargo.toml"});
  if (manifests.empty()) return {""};
  const std::vector<Target> targets = targets_of(project, manifests.front());
  if (const auto own = std::ranges::find(targets, path, &Target::root); own != targets.end()) {
    return {own->binary_id};
  }
  for (const Target& target : targets) {
    const std::string_view home = folder_of(target.root);
    if (!is_below(path, home)) continue;
    Titles address{target.binary_id};
    const std::string_view below = std::string_view{path}.substr(path_in(home, "").size());
    for (const std::string_view part : split(below, '/')) address.emplace_back(stem_of(part));
    if (address.size() > 2 && address.back() == "mod") address.pop_back();
    if (contains_word(project.text(target.root), "mod " + address[1])) return address;
  }
  return {""};
}

void add_if_test(SourceFile& file, Node function, const std::vector<Node>& attributes,
                 const Titles& address) {
  bool is_test = false;
  bool has_cases = false;
  for (const Node attribute : attributes) {
    const std::string_view path = attribute.first_child().first_child().text();
    const std::string_view name = path.substr(path.rfind(':') + 1);
    has_cases = has_cases || is_one_of(name, {"rstest", "test_case", "test_matrix"});
    is_test = is_test || has_cases || is_one_of(name, {"test", "quickcheck"});
  }
  if (!is_test) return;
  Entry& entry = file.add(function, {attributes.front().span().begin, function.span().end},
                          attributes.front().line(), function.field("name"));
  entry.runner = Runner::nextest;
  entry.parametrised = has_cases;
  entry.titles = address;
  entry.titles.emplace_back(function.field("name").text());
  entry.classname = address.front();
  entry.name = join({entry.titles.begin() + 1, entry.titles.end()}, "::");
}

void list(Project& project, SourceFile& file) {
  Titles address = address_of(project, file.path);
  std::vector<Node> attributes;
  const auto enter = [&](Node node) {
    if (node.is_comment()) return false;
    if (node.is("attribute_item")) {
      attributes.push_back(node);
      return false;
    }
    if (node.is("function_item")) add_if_test(file, node, attributes, address);
    if (is_one_of(node.type(), {"macro_invocation", "expression_statement"})) {
      file.openings.push_back(join(address, "::"));
    }
    attributes.clear();
    if (node.is("mod_item") && address.size() < kMaxScopeDepth) {
      address.emplace_back(node.field("name").text());
      return true;
    }
    return is_one_of(node.type(), {"source_file", "declaration_list", "ERROR"});
  };
  file.tree.root().walk(enter, [&](Node node) {
    if (node.is("mod_item")) address.pop_back();
  });
}

/// The files that could hold a test of this name, from the binary's root file downwards.
Paths module_files(Project& project, const Target& target, std::string_view name) {
  Paths paths{target.root};
  std::string module{folder_of(target.root)};
  const std::string parts = replace_all(name, "::", "/");
  for (const std::string_view part : split(folder_of(parts), '/')) {
    module = path_in(module, part);
    for (const std::string& path : {module + ".rs", module + "/mod.rs"}) {
      if (project.index().has(path)) paths.push_back(path);
    }
  }
  return paths;
}

Match find_in(Project& project, const Target& target, const Test& test) {
  const Paths paths = module_files(project, target, test.name());
  const std::vector<std::string_view> parts = split(test.name(), ':');
  bool surely_absent = true;
  for (auto path = paths.rbegin(); path != paths.rend(); ++path) {
    const FilePointer file = project.file(*path);
    if (!file) return unreadable(*path);
    for (const Entry& entry : file->entries) {
      if (entry.classname == target.binary_id &&
          (entry.name == test.name() ||
           (entry.parametrised && test.name().starts_with(entry.name + "::")))) {
        return defined_at(file, entry);
      }
    }
    const auto could_make_it = [&](const std::string& module) {
      return test.id.starts_with(module + "::");
    };
    // An attribute can turn a function into a module of cases.
    const auto is_function = [&](std::string_view part) {
      return !part.empty() && contains_word(file->text(), "fn " + std::string{part});
    };
    surely_absent = surely_absent && std::ranges::none_of(parts, is_function) &&
                    std::ranges::none_of(file->openings, could_make_it) &&
                    !contains_word(file->text(), parts.back()) &&
                    !contains_any(file->text(), {"#[path", "path = ", "mimic", "datatest"});
  }
  return absent_from(*project.file(paths.back()), surely_absent);
}

Match find(Project& project, const Test& test) {
  const std::string_view package = test.classname().substr(0, test.classname().find("::"));
  if (package.empty() || test.name().size() > 4096) return no_source();
  Paths manifests = project.index().ending_in("Cargo.toml");
  std::ranges::stable_partition(manifests, [&](const std::string& path) {
    return package.ends_with(file_name_of(folder_of(path)));
  });
  for (const std::string& manifest : manifests) {
    if (project.affordable({manifest}, 1).empty()) continue;
    if (json_text(project.manifest(manifest), "package/name") != package) continue;
    for (const Target& target : targets_of(project, manifest)) {
      if (target.binary_id == test.classname()) return find_in(project, target, test);
    }
    // Benchmarks and examples, with ids such as "app::bench/name", are not searched, so are never
    // gone.
    if (package != test.classname() && !contains(test.classname(), "/") &&
        test.runner == Runner::nextest) {
      return {Whereabouts::gone, "its test binary no longer exists"};
    }
  }
  return no_source();
}

}  // namespace
}  // namespace rust

// Any Rust file can hold tests.
const Finder kRustFinder{[](std::string_view /*path*/) { return true; }, rust::list, rust::find};

}  // namespace flaky::source
