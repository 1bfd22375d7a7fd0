#include <algorithm>
#include <array>
#include <cctype>

#include "diagnose/code/unit.hpp"

namespace flaky::diagnose {
namespace {

using source::Node;

/// Generated tables make statements of any length; their start says enough.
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
  return std::ranges::find(types, type) != types.end();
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
    // Go's block holds a list, which is not a level of its own; nor are decorators.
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
        std::ranges::find(statement.names, token) == statement.names.end()) {
      statement.names.push_back(token);
    }
  }

  std::vector<Open> open_;
  std::size_t tokens_ = 0;
  std::uint32_t depth_ = 0;
  bool cut_ = true;
};

}  // namespace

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
