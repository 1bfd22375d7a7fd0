#include "diagnose/code/unit.hpp"

#include <re2/re2.h>

#include <array>
#include <cctype>
#include <initializer_list>

#include "source/finders/script.hpp"
#include "source/words.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace flaky::diagnose {
namespace {

using source::is_one_of;
using source::Language;
using source::Node;

/// `head` is the text before the name: decorators, annotations and modifiers.
UnitKind kind_of_function(std::string_view name, std::string_view head) {
  static const RE2 hook_name{
      "^(set[uU]p|tear[dD]own|async(SetUp|TearDown))(_?([cC]lass|[mM]odule|method|function))?$|"
      "^(TestMain|(Setup|TearDown)(Test|Suite)|(Before|After)Test)$",
      RE2::Latin1};
  static const RE2 hook_head{R"(@(Before|After)\w*|autouse\s*=\s*True)", RE2::Latin1};
  static const RE2 test_head{R"(@(\w+\.)*(Parameterized|Repeated)?Test\b)", RE2::Latin1};
  if (RE2::PartialMatch(name, hook_name) || RE2::PartialMatch(head, hook_head))
    return UnitKind::hook;
  if (is_one_of(name, {"__init__", "__post_init__", "__enter__", "constructor", "initialize"})) {
    return UnitKind::constructor;
  }
  const bool named_as_test = (name.starts_with("test") || name.starts_with("Test")) &&
                             !contains(replace_all(head, "usefixtures", ""), "fixture");
  return named_as_test || RE2::PartialMatch(head, test_head) ? UnitKind::test : UnitKind::function;
}

/// `it` of `it.each(table)("title", ...)`; `beforeEach` of `test.beforeEach(...)`.
std::string_view called_word(Node call) {
  if (call.is("call")) return call.field("method").text();
  Node callee = call.field("function");
  while (callee.is("call_expression") || callee.is("member_expression")) {
    const std::string_view member = callee.field("property").text();
    if (member == "describe" || member.starts_with("before") || member.starts_with("after")) {
      return member;
    }
    callee = callee.field(callee.is("call_expression") ? "function" : "object");
  }
  return callee.text();
}

/// Finds the units in one walk that never enters a function.
class Outliner {
 public:
  explicit Outliner(const source::SyntaxTree& tree)
      : language_{tree.language()}, scopes_{{tree.root(), {}}} {}

  bool enter(Node node) {
    const std::string_view type = node.type();
    if (is_one_of(type, {"class_definition", "class_declaration", "abstract_class_declaration",
                         "class", "module", "enum_declaration", "record_declaration"}) &&
        node.field("name")) {
      scopes_.push_back({node, node.field("name").text()});
      return true;
    }
    if (type == "call_expression" || type == "call") return enter_call(node);
    return !add_function(node) && !add_variable(node);
  }

  void leave(Node node) {
    if (scopes_.size() > 1 && scopes_.back().node == node) scopes_.pop_back();
  }

  std::vector<CodeUnit> units;

 private:
  struct Scope {
    Node node;
    std::string_view owner;
  };

  CodeUnit& add(UnitKind kind, std::string_view name, Node node) {
    return units.emplace_back(CodeUnit{.kind = kind,
                                       .name = name,
                                       .owner = scopes_.back().owner,
                                       .node = node,
                                       .scope = scopes_.back().node.span()});
  }

  bool enter_call(Node call) {
    const std::string_view word = called_word(call);
    if (is_one_of(word, {"describe", "context", "suite", "feature", "shared_examples",
                         "shared_context", "configure"})) {
      // `RSpec.configure` sets hooks for every test.
      if (word != "configure") scopes_.push_back({call, {}});
      return true;
    }
    if (is_one_of(word, {"it", "test", "specify", "scenario", "example"})) {
      add(UnitKind::test, {}, call);
    } else if (language_ == Language::ruby && is_one_of(word, {"let", "let!", "subject"})) {
      const std::string_view symbol = call.field("arguments").first_child().text();
      add(word == "let!" ? UnitKind::hook : UnitKind::function,
          symbol.empty() ? word : symbol.substr(1), call);
    } else if (word != "require" && word != "require_relative") {
      const bool may_make_tests =
          word == "each" || call.field("function").field("property").text() == "forEach";
      if (may_make_tests) return true;
      // Hooks, and whatever else runs as the file loads.
      add(UnitKind::hook, {}, call);
    }
    return false;
  }

  bool add_function(Node node) {
    const Node function = node.is("decorated_definition") ? node.field("definition") : node;
    const std::string_view type = function.type();
    if (type == "pair" && source::script::is_function(function.field("value"))) {
      add(UnitKind::function, function.field("key").text(), node);
      return true;
    }
    if (!is_one_of(type, {"function_definition", "function_declaration", "method_definition",
                          "generator_function_declaration", "method_declaration", "method",
                          "constructor_declaration", "singleton_method", "function_item"})) {
      return false;
    }
    const Node name = function.field("name");
    const std::string_view head =
        name ? node.text().substr(0, name.span().begin - node.span().begin) : "";
    UnitKind kind = kind_of_function(name.text(), head);
    if (type == "constructor_declaration") kind = UnitKind::constructor;
    if (kind == UnitKind::test && source::is_script(language_)) kind = UnitKind::function;
    CodeUnit& unit = add(kind, name.text(), node);
    if (const Node receiver = function.field("receiver").first_child().field("type")) {
      unit.owner = receiver.text().substr(receiver.text().starts_with('*') ? 1 : 0);
      unit.owner = unit.owner.substr(0, unit.owner.find('['));
    }
    return true;
  }

  bool add_variable(Node node) {
    const std::string_view type = node.type();
    if (type == "field_declaration") {
      for (const Node part : node.children()) {
        if (!part.is("variable_declarator")) continue;
        const std::string_view modifiers = node.child_of_type("modifiers").text();
        add(contains(modifiers, "Rule") ? UnitKind::hook : UnitKind::variable,
            part.field("name").text(), node)
            .shared = contains(modifiers, "static");
      }
    } else if (is_one_of(type, {"field_definition", "public_field_definition"})) {
      const Node name = node.field(type == "field_definition" ? "property" : "name");
      add(UnitKind::variable, name.text(), node).shared = node.text().starts_with("static");
    } else if (is_one_of(type, {"type_spec", "const_spec", "var_spec"})) {
      add(UnitKind::variable, node.field("name").text(), node).shared = type == "var_spec";
    } else if (is_one_of(type, {"variable_declarator", "assignment", "assignment_expression"})) {
      return add_assignment(node);
    } else {
      return false;
    }
    return true;
  }

  bool add_assignment(Node node) {
    const bool declares = node.is("variable_declarator");
    const Node target = node.field(declares ? "name" : "left");
    const Node value = node.field(declares ? "value" : "right");
    if (value.is("class") || target.text() == "module.exports") return false;
    if (value.text().starts_with("require(")) return true;
    const Node name = target.is("member_expression") ? target.field("property") : target;
    if (source::script::is_function(value)) {
      add(UnitKind::function, name.text(), node);
    } else {
      add(UnitKind::variable, name.text(), node).shared = true;
    }
    return true;
  }

  Language language_;
  std::vector<Scope> scopes_;
};

/// Generated tables can make huge statements, of which the start is enough.
constexpr std::size_t kLongestStatement = 4000;
constexpr std::size_t kMostNamesInStatement = 64;

bool holds_statements(std::string_view type) {
  constexpr auto types = std::to_array<std::string_view>({"block",
                                                          "statement_block",
                                                          "statement_list",
                                                          "body_statement",
                                                          "block_body",
                                                          "then",
                                                          "else",
                                                          "do",
                                                          "class_body",
                                                          "constructor_body",
                                                          "switch_block",
                                                          "switch_body",
                                                          "select_statement",
                                                          "switch_block_statement_group",
                                                          "field_declaration_list",
                                                          "decorated_definition",
                                                          "module",
                                                          "program",
                                                          "source_file",
                                                          "begin",
                                                          "ensure"});
  return is_among(type, types);
}

bool is_string_content(std::string_view type) {
  return type.ends_with("_content") || type.ends_with("_fragment") || type == "escape_sequence" ||
         type == "regex_pattern" || type == "jsx_text";
}

bool is_docstring(Node node) {
  return node.is("expression_statement") && node.first_child().is("string") &&
         node.first_child().span() == node.span();
}

bool is_word_letter(char letter) {
  const auto byte = static_cast<unsigned char>(letter);
  return std::isalnum(byte) != 0 || letter == '_' || letter == '$' || letter == '@' || byte > 127;
}

void append_token(std::string& to, std::string_view token) {
  if (!to.empty() && is_word_letter(to.back()) && is_word_letter(token.front())) to += ' ';
  to += token;
}

/// Cuts a node's tokens into statements.
class StatementCutter {
 public:
  bool enter(Node node) {
    const std::string_view type = node.type();
    if (node.is_comment() || type == "line_continuation" || is_docstring(node)) return false;
    if (!open_.empty() && open_.back().holds_statements && type != "{" && type != ";" &&
        type != "do") {
      cut_ = true;
    }
    if (type.ends_with("_clause") && (type.starts_with("e") || type.starts_with("finally"))) {
      cut_ = true;
    }
    if (is_string_content(type)) {
      add(node, true);
      return false;
    }
    // Go's statement list and Python's decorators do not add a level of nesting.
    const bool holder = holds_statements(type) && type != node.text();
    const bool nests =
        holder && type != "statement_list" && type != "decorated_definition" && !open_.empty();
    open_.push_back({holder, nests, tokens_});
    depth_ += nests ? 1 : 0;
    return true;
  }

  void leave(Node node) {
    const Open closed = open_.back();
    open_.pop_back();
    depth_ -= closed.nests ? 1 : 0;
    if (closed.tokens_before == tokens_ && !node.first_child()) add(node, false);
  }

  std::vector<Statement> statements;

 private:
  struct Open {
    bool holds_statements = false;
    bool nests = false;
    std::size_t tokens_before = 0;
  };

  void add(Node node, bool in_string) {
    const std::string_view token = node.text().substr(0, kLongestStatement);
    if (token.empty() || (!in_string && (token.front() == '\n' || token.front() == '\r'))) return;
    ++tokens_;
    if (cut_) {
      const bool closes = token == "}" && depth_ > 0;
      statements.push_back(
          {.span = node.span(), .line = node.line(), .depth = closes ? depth_ - 1 : depth_});
      cut_ = false;
    }
    Statement& statement = statements.back();
    statement.span.end = node.span().end;
    statement.last_line = node.last_line();
    if (statement.text.size() > kLongestStatement) return;
    if (in_string) {
      statement.text += token;
      return;
    }
    append_token(statement.text, token);
    append_token(statement.code, token);
    const std::string_view type = node.type();
    const bool named = type.ends_with("identifier") || type == "constant" ||
                       type.ends_with("_variable") || type.ends_with("identifier_pattern");
    if (named && statement.names.size() < kMostNamesInStatement &&
        !is_among(token, statement.names)) {
      statement.names.push_back(token);
    }
  }

  std::vector<Open> open_;
  std::size_t tokens_ = 0;
  std::uint32_t depth_ = 0;
  bool cut_ = true;
};

}  // namespace

std::vector<CodeUnit> units_of(const source::SyntaxTree& tree) {
  Outliner outliner{tree};
  tree.root().walk([&](Node node) { return outliner.enter(node); },
                   [&](Node node) { outliner.leave(node); });
  return std::move(outliner.units);
}

std::vector<Statement> statements_of(Node node) {
  StatementCutter cutter;
  node.walk([&](Node next) { return cutter.enter(next); }, [&](Node done) { cutter.leave(done); });
  return std::move(cutter.statements);
}

const std::vector<Statement>& CodeUnit::statements() const {
  if (!statements_made) statements_made = statements_of(node);
  return *statements_made;
}

std::string_view rule_language(source::Language language) {
  return source::name_of(source::is_script(language) ? source::Language::javascript : language);
}

}  // namespace flaky::diagnose
