#include <algorithm>

#include "source/finders/script.hpp"
#include "source/finders/titles.hpp"
#include "source/words.hpp"

namespace flaky::source::script {
namespace {

void bind_imports(Node statement, Bindings& bindings) {
  const std::string module = literal_title(statement.field("source"));
  statement.child_of_type("import_clause").walk([&](Node node) {
    if (node.is("import_specifier")) {
      const Node local = node.field("alias") ? node.field("alias") : node.field("name");
      bindings[std::string{local.text()}] = {module, std::string{node.field("name").text()}};
      return false;
    }
    if (node.is("identifier")) bindings[std::string{node.text()}] = {module, "default"};
    return true;
  });
}

void bind_variable(Node declarator, Bindings& bindings) {
  Node value = declarator.field("value");
  if (value.is("member_expression")) value = value.field("object");
  const Callee callee = callee_of(value);
  const std::string module =
      callee.base == "require" ? literal_title(value.field("arguments").first_child()) : "";
  declarator.field("name").walk([&](Node node) {
    if (node.is("pair_pattern")) {
      bindings[std::string{node.field("value").text()}] = {module,
                                                           std::string{node.field("key").text()}};
      return false;
    }
    if (node.is("identifier") || node.is("shorthand_property_identifier_pattern")) {
      const std::string name{node.text()};
      bindings[name] = {module, name, callee.has("extend")};
    }
    return true;
  });
}

Bindings read_bindings(const SourceFile& file) {
  Bindings bindings;
  for (Node statement : file.tree.root().children()) {
    if (statement.is("export_statement")) statement = statement.field("declaration");
    if (statement.is("import_statement")) {
      bind_imports(statement, bindings);
    } else if (is_one_of(statement.type(), {"lexical_declaration", "variable_declaration"})) {
      for (const Node declarator : statement.children()) bind_variable(declarator, bindings);
    } else if (statement.is("function_declaration")) {
      bindings[std::string{statement.field("name").text()}] = {};
    }
  }
  return bindings;
}

}  // namespace

bool Callee::has(std::string_view modifier) const {
  return std::ranges::find(modifiers, modifier) != modifiers.end();
}

Callee callee_of(Node call) {
  Callee callee;
  if (!call.is("call_expression")) return callee;
  Node node = call.field("function");
  // Test functions have short chains, and a walk down a long one asks about each link.
  for (int links = 0; links < 12 && node && !node.is("identifier") && !node.is("this"); ++links) {
    if (node.is("member_expression")) {
      callee.modifiers.insert(callee.modifiers.begin(), node.field("property").text());
      node = node.field("object");
    } else {
      node = node.is("call_expression") ? node.field("function") : Node{};
    }
  }
  if (node.is("identifier") || node.is("this")) callee.base = node.text();
  return callee;
}

std::vector<Node> arguments_of(Node call) {
  const Node arguments = call.field("arguments");
  return arguments.is("arguments") ? arguments.children() : std::vector<Node>{};
}

bool is_function(Node node) {
  return is_one_of(node.type(), {"arrow_function", "function_expression", "generator_function"});
}

Node property_of(Node object, std::string_view key) {
  if (!object.is("object")) return {};
  for (const Node property : object.children()) {
    if (same_code((property.is("pair") ? property.field("key") : property).text(), key)) {
      return property;
    }
  }
  return {};
}

const Bindings& bindings_of(const SourceFile& file) {
  return file.remember("bindings", [&] { return read_bindings(file); });
}

}  // namespace flaky::source::script
