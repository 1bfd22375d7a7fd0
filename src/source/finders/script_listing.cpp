#include <algorithm>

#include "source/finders/script.hpp"
#include "source/finders/titles.hpp"
#include "source/words.hpp"
#include "support/text.hpp"

namespace flaky::source::script {
namespace {

enum class Role : std::uint8_t { test, group, harmless, unknown };

struct Scope {
  /// The call, loop or function that opened it.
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

void list_tests(Project& project, SourceFile& file) {
  Lister lister{file, runner_of(project, file, Runner::unknown)};
  file.tree.root().walk([&](Node node) { return lister.enter(node); },
                        [&](Node node) { lister.leave(node); });
  index_titles(file);
}

}  // namespace flaky::source::script
