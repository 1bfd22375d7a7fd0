#include "source/runners/wrapper.hpp"

#include <algorithm>

#include "source/finders/script.hpp"
#include "support/text.hpp"

namespace flaky::source::script {
namespace {

/// The start of each line in `lines` that can be re-indented: not blank, and not inside a string.
std::vector<std::size_t> indentable_lines(const SourceFile& file, Node statement, Span lines) {
  std::vector<Span> literals;
  statement.walk([&](Node node) {
    if (node.line() == node.last_line()) return false;
    const bool is_literal = node.is("template_string") || node.is("string");
    if (is_literal) literals.push_back(node.span());
    return !is_literal;
  });
  const std::string& text = file.text();
  std::vector<std::size_t> starts;
  auto literal = literals.begin();
  for (std::size_t at = lines.begin; at < lines.end; at = next_line(text, at)) {
    while (literal != literals.end() && literal->end <= at) ++literal;
    const bool is_in_literal = literal != literals.end() && literal->begin < at;
    if (!is_in_literal && text[at] != '\n' && text[at] != '\r') starts.push_back(at);
  }
  return starts;
}

/// Includes directives above the line, such as `eslint-disable-next-line`, which must stay next to
/// it.
std::size_t start_with_directives(std::string_view text, std::size_t at) {
  std::size_t start = line_start(text, at);
  while (start > line_start(text, 0)) {
    const std::size_t above = line_start(text, start - 1);
    const std::string_view line = trim(Span{above, start}.of(text));
    const bool is_comment =
        line.starts_with("//") || (line.starts_with("/*") && line.ends_with("*/"));
    if (!is_comment || !contains_any(line, {"-next-line", "@ts-expect-error", "-ignore"})) break;
    start = above;
  }
  return start;
}

/// Whether the statement uses `await` or `yield`, which would break inside our callback.
bool suspends(Node statement) {
  bool found = false;
  statement.walk([&](Node node) {
    found = found || node.is("await_expression") || node.is("yield_expression");
    return !is_function(node);
  });
  return found;
}

bool ends_line(std::string_view text, std::size_t at) {
  const std::string_view rest = trim(Span{at, next_line(text, at)}.of(text));
  return rest.empty() || rest.starts_with("//");
}

}  // namespace

Node statement_of(Node call) {
  const Node parent = call.parent();
  return parent.is("expression_statement") ? parent : Node{};
}

std::vector<Node> statements_in(Node group) {
  const std::vector<Node> arguments = arguments_of(group);
  const auto callback = std::ranges::find_if(arguments, is_function);
  return callback == arguments.end() ? std::vector<Node>{} : callback->field("body").children();
}

char quote_of(const Entry& entry) {
  return arguments_of(entry.syntax).front().text().starts_with('"') ? '"' : '\'';
}

Proposal wrap(const Site& site, const Wrapper& wrapper) {
  const std::string& text = site.file.text();
  const Node statement = statement_of(site.entry.syntax);
  // The grammar counts a trailing comment as part of a statement that has no semicolon.
  const Node semicolon = statement.child_of_type(";");
  const Span span{statement.span().begin, (semicolon ? semicolon : site.entry.syntax).span().end};
  if (!statement || !starts_line(text, span.begin) || !ends_line(text, span.end)) {
    throw Refusal{"it shares its line with other code"};
  }
  if (suspends(statement)) throw Refusal{"its arguments use await, so it cannot be wrapped"};
  const std::string indent{indent_at(text, span.begin)};
  const std::string unit = indent_unit(text, span, "  ");
  const std::string end = semicolon ? ";" : "";
  const Span lines{start_with_directives(text, span.begin), next_line(text, span.end)};

  std::string header = indent + wrapper.opening + "\n";
  for (const std::string& setting : wrapper.settings) {
    header.append(indent).append(unit).append(replace_all(setting, ";", end)).append(end + "\n");
  }
  const std::string footer = indent + "})" + end;
  Proposal proposal{.text = wrapper.opening + " " + join(wrapper.settings, "; ") + ";"};
  proposal.splices.push_back(insert_lines(text, lines.begin, header));
  for (const std::size_t at : indentable_lines(site.file, statement, lines)) {
    proposal.splices.push_back(insertion(at, unit));
  }
  const bool has_final_feed = text[lines.end - 1] == '\n';
  proposal.splices.push_back(
      insert_lines(text, lines.end, has_final_feed ? footer + "\n" : "\n" + footer));
  return proposal;
}

std::vector<Splice> unwrap(const SourceFile& file, const Entry& entry, const Marker& marker) {
  if (entry.scopes.empty()) return {};
  const std::string& text = file.text();
  const Node group = entry.scopes.back();
  const std::vector<Node> statements = statements_in(group);
  if (statements.size() < 2 || !statements.back().span().holds(entry.node)) return {};
  const Node test = statements.back();
  const Span header{group.span().begin, statements[statements.size() - 2].span().end};
  if (!same_code(header.of(text), marker.text)) return {};

  const Node outer = statement_of(group);
  const Node semicolon = outer.child_of_type(";");
  const Span footer{test.parent().span().end - 1, (semicolon ? semicolon : group).span().end};
  std::vector<Splice> splices{erase(text, header), erase(text, footer)};
  Span& last = splices.back().replaced;
  if (last.end == text.size() && !text.ends_with('\n') && starts_line(text, footer.begin)) {
    last.begin -= text[last.begin - 2] == '\r' ? 2 : 1;
  }
  const std::string_view inner_indent = indent_at(text, test.span().begin);
  const std::size_t outer_width = indent_at(text, header.begin).size();
  const std::string_view unit = inner_indent.substr(std::min(outer_width, inner_indent.size()));
  const Span lines{next_line(text, header.end), line_start(text, footer.begin)};
  for (const std::size_t at : indentable_lines(file, test, lines)) {
    if (text.compare(at, unit.size(), unit) == 0) splices.push_back({{at, at + unit.size()}, ""});
  }
  return splices;
}

}  // namespace flaky::source::script
