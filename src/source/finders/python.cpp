
#include <algorithm>
#include <cctype>
#include <set>

#include "source/finders/finder.hpp"
#include "source/words.hpp"
#include "support/text.hpp"

namespace flaky::source {
namespace python {
namespace {

using Titles = std::vector<std::string>;

bool is_test_module(std::string_view stem) {
  return stem.starts_with("test_") || stem.ends_with("_test") || stem.ends_with("_tests") ||
         stem == "tests" || stem == "test";
}

std::string dotted(std::string_view path) {
  return replace_all(path.substr(0, path.rfind('.')), "/", ".");
}

Titles bases_of(Node definition) {
  Titles bases;
  for (const Node base : definition.field("superclasses").children()) {
    const std::string_view name =
        last_dotted(base.is("subscript") ? base.field("value").text() : base.text());
    if (!is_one_of(name, {"object", "ABC"})) bases.emplace_back(name);
  }
  return bases;
}

/// Whether the decorator replaces the function with several renamed copies.
bool multiplies(Node decorator) {
  const std::string_view name = decorator_name(decorator);
  return name.ends_with("parameterized.expand") ||
         is_one_of(name,
                   {"data", "idata", "file_data", "ddt.data", "ddt.idata", "ddt.file_data"}) ||
         is_one_of(last_dotted(name), {"parameters", "named_parameters"});
}

void add_function(SourceFile& file, Node whole, const std::vector<ClassOutline>& classes) {
  const Node function = whole.is("function_definition") ? whole : whole.field("definition");
  Entry& entry = file.add(function, whole.span(), whole.line(), function.field("name"));
  entry.runner = Runner::pytest;
  entry.name = function.field("name").text();
  entry.classname = dotted(file.path);
  entry.listed = entry.name.starts_with("test");
  for (const ClassOutline& outer : classes) {
    entry.scopes.push_back(outer.syntax);
    entry.titles.push_back(outer.titles.back());
    entry.classname += "." + outer.titles.back();
    if (!outer.titles.back().starts_with("Test") && outer.bases.empty()) entry.listed = false;
  }
  entry.titles.push_back(entry.name);
  for (const Node decorator : whole.children()) {
    if (!decorator.is("decorator")) continue;
    if (last_dotted(decorator_name(decorator)) == "fixture") entry.listed = false;
    if (multiplies(decorator)) entry.generated_title = true;
  }
}

/// A later definition of a name replaces an earlier one, unless it is inside `if` or `try`.
void drop_replaced(SourceFile& file, const std::set<std::size_t>& conditional) {
  std::set<Titles> final_names;
  std::vector<Entry> kept;
  for (std::size_t at = file.entries.size(); at-- > 0;) {
    if (final_names.contains(file.entries[at].titles)) continue;
    if (!conditional.contains(at)) final_names.insert(file.entries[at].titles);
    kept.push_back(std::move(file.entries[at]));
  }
  std::ranges::reverse(kept);
  file.entries = std::move(kept);
}

void list(Project& /*project*/, SourceFile& file) {
  std::vector<ClassOutline> classes;
  std::set<std::size_t> conditional;
  std::size_t conditions = 0;
  const auto enter = [&](Node node) {
    if (node.is("function_definition") || node.field("definition").is("function_definition")) {
      if (conditions > 0) conditional.insert(file.entries.size());
      add_function(file, node, classes);
      return false;
    }
    if (node.is("class_definition")) {
      return file.enter_class(node, bases_of(node), classes);
    }
    if (is_one_of(node.type(), {"if_statement", "try_statement"})) ++conditions;
    return node.type().ends_with("_clause") ||
           is_one_of(node.type(), {"module", "block", "decorated_definition", "if_statement",
                                   "try_statement", "with_statement", "ERROR"});
  };
  file.tree.root().walk(enter, [&](Node node) {
    if (node.is("class_definition")) classes.pop_back();
    if (is_one_of(node.type(), {"if_statement", "try_statement"})) --conditions;
  });
  drop_replaced(file, conditional);
}

/// A test's id split into parts. It is not known which are modules and which are classes.
struct Address {
  Titles parts;
  std::string function;
};

Address address_of(const Test& test) {
  std::string owner{test.classname()};
  std::string_view name = test.name();
  const std::string_view plain = std::string_view{test.id}.substr(0, test.id.find('['));
  if (contains(plain, ".py::")) {  // pytest's own node id.
    const std::size_t last = plain.rfind("::");
    owner = replace_all(std::string{plain.substr(0, last)} + "::", ".py::", "::");
    owner = replace_all(owner.substr(0, owner.size() - 2), "::", ".");
    name = plain.substr(last + 2);
  }
  std::ranges::replace_if(
      owner, [](char c) { return c == '/' || c == '\\'; }, '.');
  Address address{.function = std::string{leading_identifier(name)}};
  for (const std::string_view part : split(owner, '.')) {
    if (!part.empty()) address.parts.emplace_back(part);
  }
  return address;
}

bool ends_with_module(std::string_view whole, std::string_view tail) {
  return whole == tail || whole.ends_with("." + std::string{tail});
}

/// A module's name is relative to pytest's rootdir, which may lie below or above our root.
Paths module_files(Project& project, const Titles& parts) {
  const std::string module = join(parts, ".");
  const Paths namesakes = project.index().ending_in(parts.back() + ".py");
  Paths files;
  for (const std::string& path : namesakes) {
    if (ends_with_module(dotted(path), module)) files.push_back(path);
  }
  if (!files.empty() || project.index().has_folder_named(parts.front())) return files;
  for (const std::string& path : namesakes) {
    if (ends_with_module(module, dotted(path))) files.push_back(path);
  }
  return files;
}

bool has_foreign_base(const SourceFile& file, const ClassOutline& outline) {
  const auto line = file.lineage(outline);
  const auto is_foreign = [&](const std::string& base) {
    return !is_one_of(base, {"TestCase", "IsolatedAsyncioTestCase"}) &&
           std::ranges::none_of(line, [&](auto* known) { return known->titles.back() == base; });
  };
  return std::ranges::any_of(
      line, [&](auto* owner) { return std::ranges::any_of(owner->bases, is_foreign); });
}

bool has_unknown_decorator(Node definition) {
  return std::ranges::any_of(decorators_of(definition), [](Node decorator) {
    return !contains_any(decorator_name(decorator), {"mark.", "skip", "patch"});
  });
}

/// Whether the file could bind `name` other than by a definition.
bool might_bind(const SourceFile& file, std::string_view name) {
  bool binds = contains_any(file.text(), {"import *", "setattr(", "globals()", "locals()", "vars()",
                                          "exec(", "scenarios(", "load_tests", "parameterized"});
  file.tree.root().walk([&](Node node) {
    if (node.is("function_definition")) return false;
    if (node.is("identifier") && node.text() == name) binds = true;
    return !binds;
  });
  return binds;
}

Match find_in(Project& project, const std::string& path, const Titles& classes,
              const std::string& function) {
  const FilePointer file = project.file(path);
  if (!file) return unreadable(path);
  Titles titles = classes;
  titles.push_back(function);
  std::vector<Match> matches;
  for (const Entry* entry : file->entries_titled(titles)) {
    matches.push_back(defined_at(file, *entry));
  }
  if (!matches.empty()) return best_of(project, {}, std::move(matches));
  for (const Entry& entry : file->entries) {
    if (entry.generated_title && function.starts_with(entry.name) &&
        std::equal(classes.begin(), classes.end(), entry.titles.begin(), entry.titles.end() - 1)) {
      return defined_at(file, entry);
    }
  }
  const ClassOutline* const outline = file->class_titled(classes);
  if (outline != nullptr) {
    const Entry* const method = file->method_of(*outline, function);
    if (method != nullptr || has_foreign_base(*file, *outline)) return inherited_from(file, method);
    if (has_unknown_decorator(outline->syntax)) return absent_from(*file, false);
  }
  const std::string& missing = outline != nullptr || classes.empty() ? function : classes.back();
  return absent_from(*file, function.starts_with("test") && !might_bind(*file, missing));
}

Match missing_module(Project& project, const Test& test, const Address& address) {
  const auto stem = std::find_if(address.parts.rbegin(), address.parts.rend(), is_test_module);
  if (stem == address.parts.rend() || stem->starts_with("tests") ||
      !address.function.starts_with("test") || project.test_files(Language::python).empty()) {
    return no_source();
  }
  const Titles module{address.parts.begin(), stem.base()};
  const std::string path = join(module, "/") + ".py";
  const bool was_ours = module.size() == 1 ? test.runner == Runner::pytest
                                           : project.index().has_folder_named(module.front());
  const bool is_in_classes = std::all_of(stem.base(), address.parts.end(), [](auto& part) {
    return std::isupper(static_cast<unsigned char>(part.front())) != 0;
  });
  return was_ours && is_in_classes && !project.may_be_in_submodule(path) ? file_is_gone(path)
                                                                         : no_source();
}

Match find(Project& project, const Test& test) {
  const Address address = address_of(test);
  const Titles& parts = address.parts;
  if (address.function.empty() || parts.size() > kMaxScopeDepth) return no_source();
  std::vector<Match> matches;
  for (auto end = parts.end(); end != parts.begin() && matches.empty(); --end) {
    for (const std::string& path : module_files(project, {parts.begin(), end})) {
      matches.push_back(find_in(project, path, {end, parts.end()}, address.function));
    }
  }
  if (matches.empty() && test.file.ends_with(".py")) {
    for (const std::string& path : project.index().matching(test.file)) {
      const auto stem = std::ranges::find(parts, stem_of(path));
      const Titles classes{stem == parts.end() ? parts.begin() : stem + 1, parts.end()};
      Match match = find_in(project, path, classes, address.function);
      if (match.entry != nullptr) matches.push_back(std::move(match));
    }
  }
  return matches.empty() ? missing_module(project, test, address)
                         : best_of(project, test, std::move(matches));
}

}  // namespace

std::vector<Node> decorators_of(Node definition) {
  const Node parent = definition.parent();
  if (!parent.is("decorated_definition")) return {};
  std::vector<Node> decorators = parent.children();
  std::erase_if(decorators, [](Node child) { return !child.is("decorator"); });
  return decorators;
}

std::string_view decorator_name(Node decorator) {
  const Node expression = decorator.first_child();
  return (expression.is("call") ? expression.field("function") : expression).text();
}

}  // namespace python

const Finder kPythonFinder{
    [](std::string_view path) { return python::is_test_module(stem_of(path)); }, python::list,
    python::find};

}  // namespace flaky::source
