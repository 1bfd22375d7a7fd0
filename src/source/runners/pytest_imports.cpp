#include <algorithm>

#include "source/runners/pytest.hpp"
#include "source/words.hpp"
#include "support/text.hpp"

namespace flaky::source::pytest {
namespace {

/// Enough of the standard library to keep the usual groups of imports in order.
constexpr std::string_view kStandardModules =
    "__future__ abc argparse array ast asyncio base64 binascii bisect builtins calendar codecs "
    "collections concurrent configparser contextlib contextvars copy csv ctypes dataclasses "
    "datetime decimal difflib email enum errno fnmatch fractions functools gc glob gzip hashlib "
    "heapq hmac html http importlib inspect io ipaddress itertools json locale logging math "
    "multiprocessing numbers operator os pathlib pickle platform pprint queue random re secrets "
    "select shlex shutil signal socket sqlite3 ssl stat statistics string struct subprocess sys "
    "tarfile tempfile textwrap threading time tomllib traceback types typing unicodedata unittest "
    "urllib uuid warnings weakref xml zipfile zlib zoneinfo";

/// One name that an import statement binds.
struct Import {
  std::string_view name;
  /// What the name refers to: "pytest", "pytest.mark", "os".
  std::string meaning;
};

bool is_import(Node node) {
  return is_one_of(node.type(),
                   {"import_statement", "import_from_statement", "future_import_statement"});
}

std::vector<Import> imports_in(Node statement) {
  std::vector<Import> imports;
  if (!is_import(statement)) return imports;
  const Node module = statement.field("module_name");
  const std::string prefix = module ? std::string{module.text()} + "." : "";
  for (const Node part : statement.children()) {
    if (part == module) continue;
    if (part.is("aliased_import")) {
      imports.push_back(
          {part.field("alias").text(), prefix + std::string{part.field("name").text()}});
    } else {
      const std::string_view name = leading_identifier(part.text());
      imports.push_back({name, prefix + std::string{name}});
    }
  }
  return imports;
}

/// Whether the module or one of its classes binds `name` to anything but `meaning`.
bool scan_for_shadow(const SourceFile& file, std::string_view name, std::string_view meaning) {
  bool shadowed = false;
  file.tree.root().walk([&](Node node) {
    for (const Import& import : imports_in(node)) {
      shadowed = shadowed || (import.name == name && import.meaning != meaning);
    }
    if (node.type().ends_with("_definition")) {
      shadowed = shadowed || node.field("name").text() == name;
    } else if (is_one_of(node.type(), {"assignment", "for_statement"})) {
      const Node left = node.field("left");
      shadowed = shadowed || (!left.is("attribute") && contains_word(left.text(), name));
    } else if (is_one_of(node.type(), {"as_pattern_target", "delete_statement"})) {
      shadowed = shadowed || contains_word(node.text(), name);
    }
    return !is_one_of(node.type(), {"function_definition", "assignment", "decorator", "call"});
  });
  return shadowed;
}

bool is_shadowed(const SourceFile& file, std::string_view name, std::string_view meaning) {
  return file.remember("shadowed " + std::string{name} + " " + std::string{meaning},
                       [&] { return scan_for_shadow(file, name, meaning); });
}

std::string existing_mark(const Site& site) {
  const auto& statements =
      site.file.remember("statements", [&] { return site.file.tree.root().children(); });
  for (const Node statement : statements) {
    if (statement.span().end > site.entry.span.begin) break;
    for (const auto& [name, meaning] : imports_in(statement)) {
      if ((meaning == "pytest" || meaning == "pytest.mark") &&
          !is_shadowed(site.file, name, meaning)) {
        return std::string{name} + (meaning == "pytest" ? ".mark" : "");
      }
    }
  }
  return "";
}

enum class Origin : std::uint8_t { standard, installed, own };

std::string_view module_of(Node statement) {
  if (statement.is("future_import_statement")) return "__future__";
  return leading_identifier(statement.first_child().text());
}

Origin origin_of(Project& project, Node statement) {
  const std::string_view module = module_of(statement);
  if (contains_word(kStandardModules, module)) return Origin::standard;
  const bool is_own = module.empty() || project.index().has_folder_named(module) ||
                      !project.index().ending_in(std::string{module} + ".py").empty();
  return is_own ? Origin::own : Origin::installed;
}

struct ImportPlace {
  std::size_t at;
  /// The line feeds to write around the statement.
  std::string_view before;
  std::string_view after;
};

/// Above the first statement and its comments, unless those are the file's own header.
ImportPlace above_first(const SourceFile& file, Node first) {
  Node top = first;
  const std::vector<Node> nodes = file.tree.root().all_children();
  for (auto at = std::ranges::find(nodes, first); at != nodes.begin(); --at) {
    if (at[-1].line() + 1 != top.line()) break;
    top = at[-1];
  }
  if (top.line() <= 2) top = first;
  return {line_start(file.text(), top.span().begin), "",
          first.type().ends_with("_definition") ? "\n\n\n" : "\n\n"};
}

bool is_docstring(Node statement) {
  if (!statement.is("expression_statement")) return false;
  Node value = statement.first_child();
  while (value.is("parenthesized_expression")) value = value.first_child();
  return is_one_of(value.type(), {"string", "concatenated_string"});
}

/// Where isort would put `import pytest` among the file's leading imports.
ImportPlace place_import(const Site& site) {
  const std::string& text = site.file.text();
  const std::vector<Node> statements = site.file.tree.root().children();
  const auto begin = statements.begin() + (is_docstring(statements.front()) ? 1 : 0);
  const auto end = std::find_if_not(begin, statements.end(), is_import);
  auto next = begin;
  for (auto at = begin; at != end; ++at) {
    const Origin origin = origin_of(site.project, *at);
    if (origin == Origin::standard ||
        (origin == Origin::installed && at->is("import_statement") && module_of(*at) < "pytest")) {
      next = at + 1;
    }
  }
  if (next != begin && origin_of(site.project, next[-1]) == Origin::installed) {
    return {next_line(text, next[-1].span().end), "", "\n"};
  }
  if (next != end && starts_line(text, next->span().begin)) {
    const bool joins = origin_of(site.project, *next) == Origin::installed;
    return {line_start(text, next->span().begin), "", joins ? "\n" : "\n\n"};
  }
  if (next == statements.begin()) return above_first(site.file, *next);
  return {next_line(text, next[-1].span().end), "\n", "\n"};
}

/// Whether `name` is used anywhere that only the import `ours` binds it.
bool is_needed(const SourceFile& file, Node ours, std::string_view name) {
  const Node root = file.tree.root();
  std::vector<Span> covered;
  bool is_bound_late = false;
  std::vector<std::pair<Node, bool>> uses;
  std::vector<Node> functions;
  const auto enter = [&](Node node) {
    if (!contains(node.text(), name) || node == ours) return false;
    if (is_import(node)) {
      if (std::ranges::none_of(imports_in(node), [&](auto& bound) { return bound.name == name; })) {
        return false;
      }
      covered.push_back({node.span().end, node.parent().span().end});
      is_bound_late = is_bound_late || node.parent() == root;
      return false;
    }
    if (node.is("identifier") && node.text() == name) {
      uses.emplace_back(
          node, !functions.empty() && functions.front().field("body").span().holds(node.span()));
    }
    if (node.is("function_definition")) functions.push_back(node);
    return !node.is("type") || covered.empty();  // An import for type checkers covers annotations.
  };
  root.walk(enter, [&](Node node) {
    if (node.is("function_definition")) functions.pop_back();
  });
  return std::ranges::any_of(uses, [&](const auto& use) {
    return !(use.second && is_bound_late) &&
           std::ranges::none_of(covered, [&](Span span) { return span.holds(use.first.span()); });
  });
}

}  // namespace

std::string reach_mark(const Site& site, Proposal& proposal) {
  if (std::string mark = existing_mark(site); !mark.empty()) return mark;
  // Use an alias if `pytest` is already bound or used. Otherwise our import could change what other
  // code sees, or could never be removed.
  std::string name = "pytest";
  while (is_shadowed(site.file, name, "pytest") || is_needed(site.file, {}, name)) name += "_";
  const ImportPlace place = place_import(site);
  proposal.support = std::string{place.before} + "import pytest" +
                     (name == "pytest" ? "" : " as " + name) + std::string{place.after};
  proposal.splices.push_back(insert_lines(site.file.text(), place.at, proposal.support));
  return name + ".mark";
}

std::vector<Splice> drop_import(const SourceFile& file, std::string_view support) {
  for (const Node statement : file.tree.root().children()) {
    if (!is_import(statement) || !same_code(statement.text(), support)) continue;
    if (is_needed(file, statement, imports_in(statement).front().name)) break;
    const std::size_t feeds_after = support.size() - support.find_last_not_of('\n') - 1;
    const BlankLines around{support.find_first_not_of('\n'),
                            feeds_after - std::min<std::size_t>(feeds_after, 1)};
    return {erase_lines(file.text(), statement.span(), around)};
  }
  return {};
}

}  // namespace flaky::source::pytest
