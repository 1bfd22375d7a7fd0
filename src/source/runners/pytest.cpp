#include "source/runners/pytest.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "source/finders/finder.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace flaky::source {
namespace pytest {
namespace {

using python::decorator_name;
using python::decorators_of;

constexpr std::size_t kMostNeighbourRequests = 15;

/// The names that `body` binds to a flaky mark; `pytestmark` is one that applies by itself.
std::vector<std::string_view> flaky_names_in(Node body) {
  std::vector<std::string_view> names;
  if (!contains(body.text(), "flaky")) return names;
  for (const Node statement : body.children()) {
    if (!statement.is("expression_statement")) continue;
    const Node assignment = statement.first_child();
    if (contains_word(assignment.field("right").text(), "mark.flaky")) {
      names.push_back(assignment.field("left").text());
    }
  }
  return names;
}

bool retries(Node decorator, const std::vector<std::string_view>& aliases) {
  const std::string name = lowercase(last_dotted(decorator_name(decorator)));
  return is_one_of(name, {"flaky", "flakey", "retry", "retrying", "rerun"}) ||
         name.starts_with("retry_") || contains_word(decorator.text(), "mark.flaky") ||
         is_among(decorator_name(decorator), aliases);
}

void refuse_if_marked(const Site& site) {
  const auto names_in = [&](Node body) -> const auto& {
    return site.file.remember(fmt::format("marks {} {}", body.type(), body.span().begin),
                              [&] { return flaky_names_in(body); });
  };
  const auto& aliases = names_in(site.file.tree.root());
  const auto is_decorated = [&](Node definition) {
    return std::ranges::any_of(decorators_of(definition),
                               [&](Node decorator) { return retries(decorator, aliases); });
  };
  const auto sets_marks = [](const std::vector<std::string_view>& names) {
    return is_among("pytestmark", names);
  };
  if (is_decorated(site.entry.syntax)) throw RetriedAlready{"it already has a flaky mark"};
  if (sets_marks(aliases)) throw RetriedAlready{"its module already has a flaky mark"};
  for (const ClassOutline& outline : site.file.classes) {
    if (!outline.syntax.span().holds(site.entry.node)) continue;
    for (const ClassOutline* owner : site.file.lineage(outline)) {
      if (is_decorated(owner->syntax) || sets_marks(names_in(owner->syntax.field("body")))) {
        throw RetriedAlready{"its class already has a flaky mark"};
      }
    }
  }
}

/// pytest collects a test again from each module that imports it.
void refuse_if_imported(const Site& site, const Paths& neighbours) {
  const std::string& name = site.entry.titles.front();
  const auto takes_it = [&](Node statement) {
    if (!statement.is("import_from_statement") ||
        last_dotted(statement.field("module_name").text()) != stem_of(site.file.path)) {
      return false;
    }
    return statement.child_of_type("wildcard_import") ||
           std::ranges::any_of(statement.children(),
                               [&](Node part) { return part.text() == name; });
  };
  for (const std::string& path : neighbours) {
    const FilePointer file = site.project.file(path);
    if (file && std::ranges::any_of(file->tree.root().children(), takes_it)) {
      throw Refusal{clean_line(path) + " imports it, so a marker would affect that test too"};
    }
  }
}

/// The node above which the mark goes. The mark is outermost so that no wrapper hides it, but stays
/// inside `@staticmethod` and `@classmethod`, which it cannot wrap.
Node marked_line(const Entry& entry) {
  Node below = entry.syntax;
  const std::vector<Node> decorators = decorators_of(entry.syntax);
  for (auto at = decorators.rbegin(); at != decorators.rend(); ++at) {
    if (is_one_of(decorator_name(*at), {"staticmethod", "classmethod"})) break;
    below = *at;
  }
  return below;
}

Proposal mark(const Site& site) {
  refuse_if_marked(site);
  const Paths& neighbours = neighbours_mentioning(
      site, stem_of(site.file.path), site.entry.scopes.empty() ? 0 : kMostNeighbourRequests);
  refuse_if_inherited(site, neighbours);
  refuse_if_imported(site, neighbours);
  const std::size_t at = marked_line(site.entry).span().begin;
  if (!starts_line(site.file.text(), at)) throw Refusal{"it shares its line with other code"};
  Proposal proposal{.notes = check_setup(site)};
  proposal.text = fmt::format("@{}.flaky(reruns={})", reach_mark(site, proposal), site.retries);
  proposal.splices.push_back(insert_above(site.file.text(), at, proposal.text));
  return proposal;
}

std::vector<Splice> unmark_entry(const SourceFile& file, const Entry& entry, const Marker& marker) {
  for (const Node decorator : decorators_of(entry.syntax)) {
    const Span span{decorator.span().begin, decorator.first_child().span().end};
    if (same_code(span.of(file.text()), marker.text)) return {erase(file.text(), span)};
  }
  return {};
}

std::vector<Splice> drop_support(const SourceFile& file, const Marker& marker) {
  return drop_import(file, marker.support);
}

}  // namespace
}  // namespace pytest

const RunnerModule kPytestRunner{pytest::mark, pytest::unmark_entry, pytest::drop_support};

}  // namespace flaky::source
