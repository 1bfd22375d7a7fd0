#include <algorithm>

#include "source/finders/finder.hpp"
#include "source/words.hpp"
#include "support/text.hpp"

namespace flaky::source {
namespace ruby {
namespace {

struct Group {
  /// The call, loop or method that opened this group.
  Node syntax;
  std::vector<Node> calls;
  std::vector<std::string> titles;
  std::string pattern;
  /// RSpec puts no space between a class and a group's title such as "#method".
  bool ends_in_class = false;
  /// Its body may run more than once.
  bool repeats = false;
  bool in_module = false;
};

bool is_group(std::string_view method) {
  return is_one_of(method, {"describe", "context", "feature", "example_group", "xdescribe",
                            "xcontext", "fdescribe", "fcontext"});
}

bool is_example(std::string_view method) {
  return is_one_of(method, {"it", "specify", "example", "scenario", "xit", "xspecify", "fit"});
}

bool makes_no_examples(std::string_view method) {
  return is_one_of(method, {"let", "let!", "subject", "subject!", "before", "after", "around",
                            "require", "require_relative", "private", "attr_reader", "background",
                            "given", "given!", "let_it_be", "render_views", "fixtures"});
}

bool is_constant(Node node) { return node.is("constant") || node.is("scope_resolution"); }

std::string title_of(Node argument, bool in_module) {
  if (argument.is("string")) return literal_title(argument);
  if (argument.is("simple_symbol")) return std::string{argument.text().substr(1)};
  if (argument.is("chained_string")) {
    std::string title;
    for (const Node piece : argument.children()) title += literal_title(piece);
    return title;
  }
  if (!is_constant(argument)) return {kWildcard};
  if (argument.text().starts_with("::")) return std::string{argument.text().substr(2)};
  // Inside a module, RSpec prints the constant's full name, whose prefix is unknown here.
  return (in_module ? std::string{kWildcard} : "") + std::string{argument.text()};
}

void append_title(Group& group, Node argument) {
  const std::string title = title_of(argument, group.in_module);
  const bool joins = group.ends_in_class &&
                     (title.starts_with('#') || title.starts_with('.') || title.starts_with("::"));
  group.pattern += (joins || group.pattern.empty() ? "" : " ") + title;
  group.titles.push_back(shown(title));
  group.ends_in_class = is_constant(argument);
}

void add_example(SourceFile& file, Node call, Group group) {
  const Node title = call.field("arguments").first_child();
  const bool is_titled = title.is("string") || title.is("chained_string");
  group.ends_in_class = false;  // An example's own title always follows a space.
  append_title(group, is_titled ? title : Node{});
  Entry& entry = file.add(call, call.span(), call.line(), call);
  entry.runner = file.path.ends_with("_spec.rb") ? Runner::rspec : Runner::unknown;
  entry.classname = replace_all(file.path.substr(0, file.path.size() - 3), "/", ".");
  entry.name = shown(group.pattern);
  entry.generated_title =
      group.repeats || !is_titled || title_of(title, false).find(kWildcard) != std::string::npos;
  entry.titles = std::move(group.titles);
  entry.pattern = std::move(group.pattern);
  entry.scopes = std::move(group.calls);
}

/// The scope inside a call that has a block and is not an example.
Group scope_inside(Group scope, Node call) {
  const std::string_view method = call.field("method").text();
  const std::vector<Node> arguments = call.field("arguments").children();
  if (is_group(method)) {
    scope.calls.push_back(call);
    if (!arguments.empty() && !arguments[0].is("pair")) append_title(scope, arguments[0]);
    if (arguments.size() > 1 && arguments[1].is("string")) append_title(scope, arguments[1]);
    return scope;
  }
  scope.repeats = true;
  if (method.starts_with("shared_")) scope.pattern.clear();
  if (!call.field("receiver") || method.starts_with("shared_")) scope.pattern += kWildcard;
  return scope;
}

void list(Project& /*project*/, SourceFile& file) {
  std::vector<Group> groups(1);
  const auto open = [&](Group group, Node node) {
    if (groups.size() > kMaxScopeDepth) return false;
    group.syntax = node;
    groups.push_back(std::move(group));
    return true;
  };
  const auto enter = [&](Node node) {
    if (node.is("call") || node.is("identifier")) {
      const std::string_view method = node.is("call") ? node.field("method").text() : node.text();
      if (makes_no_examples(method)) return false;
      if (is_example(method) && !node.field("receiver")) {
        if (node.field("block")) add_example(file, node, groups.back());
        return false;
      }
      if (!is_group(method)) file.openings.push_back(groups.back().pattern + kWildcard);
      return node.field("block") && open(scope_inside(groups.back(), node), node);
    }
    if (is_one_of(node.type(), {"module", "method", "singleton_method", "for", "while"})) {
      Group inner = groups.back();
      (node.is("module") ? inner.in_module : inner.repeats) = true;
      if (node.type().ends_with("method")) inner.pattern += kWildcard;
      return !node.is("method") && open(std::move(inner), node);
    }
    return is_one_of(node.type(), {"program", "do_block", "block", "body_statement", "block_body",
                                   "if", "unless", "then", "else", "elsif", "if_modifier", "do",
                                   "unless_modifier", "case", "when", "begin", "ERROR"});
  };
  // A call's own receiver and name are not statements.
  const auto enter_statements = [&](Node node) {
    const Node call = groups.back().syntax;
    const Node block = call.is("call") ? call.field("block") : Node{};
    return (!block || block.span().holds(node.span())) && enter(node);
  };
  file.tree.root().walk(enter_statements, [&](Node node) {
    if (node == groups.back().syntax) groups.pop_back();
  });
  index_titles(file);
}

Match find(Project& project, const Test& test) {
  const std::string by_class = replace_all(test.classname(), ".", "/") + ".rb";
  const std::string& claimed = test.file.ends_with(".rb") ? test.file : by_class;
  if (!claimed.ends_with("_spec.rb")) return no_source();
  const Paths paths = project.index().matching(claimed);
  if (paths.empty()) {
    const bool was_ours = project.index().has_folder_named("spec") && !test.file.empty();
    return was_ours && !project.may_be_in_submodule(claimed) ? file_is_gone(claimed) : no_source();
  }
  const std::vector<std::string> titles{std::string{test.name()}};
  if (std::optional<Match> match = find_titled(project, test, paths, titles)) return *match;
  std::vector<Match> matches;
  for (const std::string& path : paths) {
    const FilePointer file = project.file(path);
    if (!file) return unreadable(path);
    // A constant can alias a class of another name, so the test is not gone if its own title
    // matches.
    const bool is_known = std::ranges::any_of(
        file->entries, [&](const Entry& entry) { return test.id.ends_with(entry.titles.back()); });
    matches.push_back(absent_from(*file, !is_known && cannot_generate(*file, titles)));
  }
  return best_of(project, test, std::move(matches));
}

}  // namespace
}  // namespace ruby

const Finder kRubyFinder{[](std::string_view path) { return path.ends_with("_spec.rb"); },
                         ruby::list, ruby::find};

}  // namespace flaky::source
