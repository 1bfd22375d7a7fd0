#include <algorithm>

#include "source/finders/finder.hpp"
#include "source/finders/script.hpp"
#include "source/words.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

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

enum class Role : std::uint8_t { test, group, harmless, unknown };

struct Scope {
  /// The call, loop or function that opened this scope.
  Node syntax;
  /// A group's own callback, which runs once.
  Node body;
  std::vector<Node> calls;
  std::vector<std::string> titles;
  std::string pattern;
  bool parametrised = false;
  bool repeats = false;
};

bool is_test_modifier(std::string_view name) {
  return is_one_of(
      name, {"only", "skip", "concurrent", "sequential", "each", "for", "skipIf", "runIf", "fails",
             "failing", "fail", "fixme", "serial", "parallel", "shuffle", "describe"});
}

Role role_of(Node call, const Bindings& bindings) {
  const Callee callee = callee_of(call);
  const auto bound = bindings.find(callee.base);
  const auto is_named = [&](Words names) {
    return is_one_of(callee.base, names) ||
           (bound != bindings.end() && is_one_of(bound->second.original, names));
  };
  const bool is_group =
      is_named({"describe", "context", "suite", "xdescribe", "fdescribe", "xcontext"});
  const bool is_test = is_named({"it", "test", "specify", "xit", "fit", "xtest"}) ||
                       (bound != bindings.end() && bound->second.extends);
  if (!is_group && !is_test) {
    return is_named({"before", "after", "beforeEach", "afterEach", "beforeAll", "afterAll", "setup",
                     "teardown", "suiteSetup", "suiteTeardown", "jest", "vi", "expect", "chai",
                     "sinon", "console", "this"})
               ? Role::harmless
               : Role::unknown;
  }
  // The test may be the start of a chain, as in `it(…).timeout(5000)`.
  if (!std::ranges::all_of(callee.modifiers, is_test_modifier)) {
    return call.field("function").field("object").is("call_expression") ? Role::unknown
                                                                        : Role::harmless;
  }
  if (is_group || callee.has("describe")) return Role::group;
  const std::vector<Node> arguments = arguments_of(call);
  // Playwright's `test.skip(condition, 'why')` declares no test.
  const bool declares = arguments.size() > 1 && !is_function(arguments.front()) &&
                        !is_one_of(arguments.back().type(), {"string", "template_string"});
  return declares ? Role::test : Role::harmless;
}

std::string title_of(Node argument) {
  std::string title;
  argument.walk([&](Node node) {
    if (node.is("binary_expression") && node.field("operator").is("+")) return true;
    if (node.is("string") || node.is("template_string")) {
      title += literal_title(node);
    } else if (!node.is("+") && !node.is_comment()) {
      title += kWildcard;
    }
    return false;
  });
  return title;
}

Scope scope_inside(Scope scope, Node call) {
  const Callee callee = callee_of(call);
  const bool has_table = callee.has("each") || callee.has("for");
  scope.parametrised = scope.parametrised || has_table;
  const std::vector<Node> arguments = arguments_of(call);
  if (const auto body = std::ranges::find_if(arguments, is_function); body != arguments.end()) {
    scope.body = *body;
  }
  if (arguments.empty() || is_function(arguments.front())) return scope;
  const std::string title = title_of(arguments.front());
  if (title == kUnreportedGroup) return scope;
  scope.titles.push_back(shown(title));
  scope.pattern += " " + (has_table ? with_parameters_wild(title) : title);
  return scope;
}

void name_as_reported(Entry& entry) {
  if (entry.runner == Runner::vitest || entry.runner == Runner::playwright) {
    entry.classname = entry.path;
    entry.name = join(entry.titles, entry.runner == Runner::vitest ? " > " : " › ");
    return;
  }
  entry.name = join(entry.titles, " ");
  entry.classname = entry.runner == Runner::mocha ? entry.titles.back() : entry.name;
}

class Lister {
 public:
  Lister(SourceFile& file, Runner runner)
      : file_{&file}, runner_{runner}, bindings_{bindings_of(file)} {}

  bool enter(Node node) {
    if (node.is("call_expression")) return enter_call(node);
    if (node.is("expression_statement")) statement_ = node;
    const bool is_loop =
        is_one_of(node.type(), {"for_statement", "for_in_statement", "while_statement"});
    const bool is_helper = (is_function(node) && node != scopes_.back().body) ||
                           is_one_of(node.type(), {"function_declaration", "method_definition"});
    if (!is_loop && !is_helper) return !node.is("import_statement");
    Scope inner = scopes_.back();
    inner.repeats = true;
    // A helper may be called from within any group.
    if (is_helper && node != iterated_) inner.pattern += kWildcard;
    return open(std::move(inner), node);
  }

  void leave(Node node) {
    if (node == scopes_.back().syntax) scopes_.pop_back();
  }

 private:
  bool enter_call(Node call) {
    switch (role_of(call, bindings_)) {
      case Role::test: add_test(call); return false;
      case Role::harmless: return false;
      case Role::group: {
        Scope inner = scope_inside(scopes_.back(), call);
        inner.calls.push_back(call);
        if (inner.body == scopes_.back().body) file_->openings.push_back(inner.pattern + kWildcard);
        return open(std::move(inner), call);
      }
      case Role::unknown: break;
    }
    if (is_one_of(call.field("function").field("property").text(), {"forEach", "map"})) {
      iterated_ = call.field("arguments").first_child();
    }
    const bool is_chained_test = is_one_of(callee_of(call).base, {"it", "test", "describe"});
    if (call.span().begin == statement_.span().begin && !is_chained_test) {
      file_->openings.push_back(scopes_.back().pattern + kWildcard);
    }
    return true;
  }

  void add_test(Node call) {
    Scope scope = scope_inside(scopes_.back(), call);
    if (scope.titles.empty()) return;
    const Node title = arguments_of(call).front();
    Entry& entry = file_->add(call, call.span(), call.line(), title);
    entry.runner = runner_;
    entry.generated_title = scope.repeats || (!title.is("string") &&
                                              title_of(title).find(kWildcard) != std::string::npos);
    entry.parametrised = scope.parametrised;
    entry.titles = std::move(scope.titles);
    entry.pattern = std::move(scope.pattern);
    entry.scopes = std::move(scope.calls);
    name_as_reported(entry);
  }

  bool open(Scope scope, Node node) {
    if (scopes_.size() > kMaxScopeDepth) return false;
    scope.syntax = node;
    scopes_.push_back(std::move(scope));
    return true;
  }

  SourceFile* file_;
  Runner runner_;
  Bindings bindings_;
  std::vector<Scope> scopes_{1};
  Node statement_;
  /// The callback of the latest `forEach`.
  Node iterated_;
};

}  // namespace

bool Callee::has(std::string_view modifier) const { return is_among(modifier, modifiers); }

Callee callee_of(Node call) {
  Callee callee;
  if (!call.is("call_expression")) return callee;
  Node node = call.field("function");
  // Test functions have short chains. The limit avoids quadratic time on a long chain, whose every
  // link is visited.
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

void list_tests(Project& project, SourceFile& file) {
  Lister lister{file, runner_of(project, file, Runner::unknown)};
  file.tree.root().walk([&](Node node) { return lister.enter(node); },
                        [&](Node node) { lister.leave(node); });
  index_titles(file);
}

}  // namespace flaky::source::script
