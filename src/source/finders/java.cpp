
#include <algorithm>
#include <cctype>

#include "source/finders/finder.hpp"
#include "source/words.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace flaky::source {
namespace java {
namespace {

using Titles = std::vector<std::string>;

bool is_test_file(std::string_view path) {
  const std::string_view stem = stem_of(path);
  return contains(stem, "Test") || stem.ends_with("IT") ||
         contains_any("/" + std::string{path}, {"/test/", "/tests/"});
}

bool is_class(Node node) {
  return is_one_of(node.type(),
                   {"class_declaration", "interface_declaration", "record_declaration"});
}

Titles bases_of(Node declaration) {
  std::vector<Node> types = declaration.field("interfaces").first_child().children();
  types.push_back(declaration.field("superclass").first_child());
  Titles bases;
  for (const Node type : types) {
    if (type) bases.emplace_back(last_dotted(type.text().substr(0, type.text().find('<'))));
  }
  return bases;
}

Node test_annotation(Node method) {
  for (const std::string_view name : {"Test", "ParameterizedTest", "RepeatedTest", "RetryingTest",
                                      "TestFactory", "TestTemplate", "CartesianTest"}) {
    if (const Node annotation = annotation_named(method, name)) return annotation;
  }
  return {};
}

/// Under TestNG, `@Test` on a class makes tests of its public methods.
bool is_test_by_class(Node method, Node owner) {
  const Node modifiers = method.child_of_type("modifiers");
  const auto is_hook = [](Node annotation) {
    return contains_any(annotation.field("name").text(),
                        {"Before", "After", "DataProvider", "Factory"});
  };
  return modifiers.child_of_type("public") && method.field("type").is("void_type") &&
         annotation_named(owner, "Test") && std::ranges::none_of(annotations_of(method), is_hook);
}

void add_method(SourceFile& file, Node method, const std::vector<ClassOutline>& classes,
                const std::string& package, bool is_testng) {
  const Node owner = classes.back().syntax;
  const Node annotation = test_annotation(method);
  if (!annotation && !is_test_by_class(method, owner)) return;
  Entry& entry = file.add(method, method.span(), method.line(), method.field("name"));
  const std::string_view written = annotation.field("name").text();
  const bool is_qualified = contains(written, ".");
  entry.runner =
      (is_qualified ? contains(written, "testng") : is_testng) ? Runner::testng : Runner::junit;
  entry.name = method.field("name").text();
  entry.titles = classes.back().titles;
  entry.classname = package + (package.empty() ? "" : ".") + join(entry.titles, "$");
  entry.titles.push_back(entry.name);
  for (const ClassOutline& outer : classes) entry.scopes.push_back(outer.syntax);
}

void list(Project& /*project*/, SourceFile& file) {
  std::vector<ClassOutline> classes;
  std::string package;
  const bool is_testng = imports(file, "org.testng.annotations.Test");
  const auto enter = [&](Node node) {
    if (node.is("package_declaration") && node.first_child()) {
      package = node.children().back().text();
    }
    if (node.is("method_declaration") && !classes.empty()) {
      add_method(file, node, classes, package, is_testng);
    }
    if (!is_class(node)) {
      return is_one_of(node.type(), {"program", "class_body", "interface_body", "ERROR"});
    }
    return file.enter_class(node, bases_of(node), classes);
  };
  file.tree.root().walk(enter, [&](Node node) {
    if (is_class(node)) classes.pop_back();
  });
}

/// A class name split into its package folder and classes. Nested classes follow a `$` or, in some
/// reports, a dot.
struct Address {
  std::string folder;
  Titles classes;
};

Address address_of(std::string_view classname) {
  Address address;
  const std::string name = replace_all(classname, "$", ".");
  for (const std::string_view part : split(name, '.')) {
    if (part.empty() || leading_identifier(part) != part) return {};
    if (address.classes.empty() && std::isupper(static_cast<unsigned char>(part[0])) == 0) {
      address.folder = path_in(address.folder, part);
    } else {
      address.classes.emplace_back(part);
    }
  }
  return address;
}

/// The method's name in "name", "name(String)[1]", "name{int}[2]" or "name[0]"; else empty.
std::string method_in(std::string_view reported) {
  const std::string_view name = leading_identifier(reported);
  const std::string_view rest = reported.substr(name.size());
  return rest.empty() || rest.starts_with(" [") || contains("([{", rest.substr(0, 1))
             ? std::string{name}
             : "";
}

bool is_displayed_as(const Entry& entry, std::string_view reported) {
  const Node title = annotation_named(entry.syntax, "DisplayName").field("arguments").first_child();
  return replace_all(title.text(), "\\\"", "\"") == "\"" + std::string{reported} + "\"";
}

Match find_in(Project& project, const std::string& path, const Titles& classes, const Test& test) {
  const FilePointer file = project.file(path);
  if (!file) return unreadable(path);
  const std::string method = method_in(test.name());
  std::vector<Match> matches;
  for (const Entry& entry : file->entries) {
    if (std::equal(classes.begin(), classes.end(), entry.titles.begin(), entry.titles.end() - 1) &&
        (entry.name == method || is_displayed_as(entry, test.name()))) {
      matches.push_back(defined_at(file, entry));
    }
  }
  if (!matches.empty()) return best_of(project, {}, std::move(matches));
  const ClassOutline* const outline = file->class_titled(classes);
  if (outline != nullptr && !outline->bases.empty() && !contains_word(file->text(), method)) {
    return inherited_from(file, nullptr);
  }
  if (const Entry* const base = outline != nullptr ? file->method_of(*outline, method) : nullptr) {
    return inherited_from(file, base);
  }
  const bool names_itself = contains_any(
      file->text(), {"TestFactory", "RunWith", "@Suite", "ITest", "DisplayNameGeneration"});
  const bool is_inherited = outline == nullptr && contains_word(file->text(), "extends");
  return absent_from(*file, !method.empty() && method != "initializationError" && !names_itself &&
                                !is_inherited && !contains_word(file->text(), method));
}

/// Handles a class with no file of its own name. It may be in another file, or in another JVM
/// language.
Match missing_class(Project& project, const Test& test, const Address& address) {
  if (address.folder.empty()) return no_source();
  Paths package;
  for (const std::string& path : project.index().all()) {
    if (contains_any(file_name_of(path), {".kt", ".groovy", ".scala", ".clj"}) &&
        is_test_file(path)) {
      return no_source();
    }
    if (path.ends_with(".java") && has_tail(folder_of(path), address.folder)) {
      package.push_back(path);
    }
  }
  const bool was_ours = !package.empty();
  std::erase_if(package, std::not_fn(is_test_file));
  const Paths read = project.affordable(package, 30);
  for (const std::string& path : read) {
    if (contains_word(project.text(path), "class " + address.classes.front())) {
      return find_in(project, path, address.classes, test);
    }
  }
  return was_ours && read.size() == package.size() && project.text(".gitmodules").empty()
             ? file_is_gone(path_in(address.folder, address.classes.front() + ".java"))
             : no_source();
}

Match find(Project& project, const Test& test) {
  const Address address = address_of(test.classname());
  if (address.classes.empty() || project.test_files(Language::java).empty()) return no_source();
  const std::string name = address.classes.front() + ".java";
  Paths paths = project.index().ending_in(path_in(address.folder, name));
  if (paths.empty()) {  // Folders need not follow packages.
    const std::string declared = "package " + replace_all(address.folder, "/", ".") + ";";
    paths = project.index().ending_in(name);
    std::erase_if(paths, [&](auto& path) { return !contains(project.text(path), declared); });
  }
  if (paths.empty()) return missing_class(project, test, address);
  const auto find_in_file = [&](auto& path) {
    return find_in(project, path, address.classes, test);
  };
  return best_of(project, test, transformed(paths, find_in_file));
}

}  // namespace

std::vector<Node> annotations_of(Node declaration) {
  return declaration.child_of_type("modifiers").children();
}

Node annotation_named(Node declaration, std::string_view name) {
  for (const Node annotation : annotations_of(declaration)) {
    if (last_dotted(annotation.field("name").text()) == name) return annotation;
  }
  return {};
}

std::string imported_by(Node declaration) {
  if (!declaration.is("import_declaration")) return "";
  return std::string{declaration.first_child().text()} +
         (declaration.child_of_type("asterisk") ? ".*" : "");
}

bool imports(const SourceFile& file, std::string_view qualified_name) {
  const std::string whole_package =
      std::string{qualified_name.substr(0, qualified_name.rfind('.'))} + ".*";
  bool by_package = false;
  for (const Node node : file.tree.root().children()) {
    const std::string name = imported_by(node);
    if (last_dotted(name) == last_dotted(qualified_name)) return name == qualified_name;
    by_package = by_package || name == whole_package;
  }
  return by_package;
}

}  // namespace java

const Finder kJavaFinder{java::is_test_file, java::list, java::find};

}  // namespace flaky::source
