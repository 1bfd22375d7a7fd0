#include <fmt/format.h>

#include <algorithm>

#include "source/finders/script.hpp"
#include "source/runners/runner.hpp"
#include "source/words.hpp"
#include "support/text.hpp"

namespace flaky::source {
namespace vitest {
namespace {

using script::arguments_of;
using script::property_of;

Node options_of(Node call) {
  const std::vector<Node> arguments = arguments_of(call);
  const auto found = std::ranges::find(arguments, "object", &Node::type);
  return found == arguments.end() ? Node{} : *found;
}

/// A project's own wrapper around `test` may not pass options on.
void refuse_if_wrapped(const Site& site) {
  const script::Bindings& bindings = script::bindings_of(site.file);
  const auto bound = bindings.find(script::callee_of(site.entry.syntax).base);
  if (bound == bindings.end() || bound->second.extends) return;
  const std::string& module = bound->second.module;
  if (module == "vitest") return;
  const std::string path = script::resolve_import(site.project, site.file.path, module);
  if (!module.empty() && contains(site.project.text(path), ".extend")) return;
  throw Refusal{
      fmt::format("`{}` may not be Vitest's own, and may not take options", bound->first)};
}

void refuse_if_unsafe(const Site& site) {
  const auto version = script::lowest_version(site.project, site.file.path, "vitest");
  if (version && *version < std::pair{1, 3}) {
    throw Refusal{"options before a test's function need Vitest 1.3 or later"};
  }
  if (property_of(options_of(site.entry.syntax), "retry")) {
    throw RetriedAlready{"it already sets its own retries"};
  }
  for (const Node group : site.entry.scopes) {
    if (property_of(options_of(group), "retry")) {
      throw RetriedAlready{"its group already sets its own retries"};
    }
  }
  refuse_if_wrapped(site);
  const auto is_configuration = [](std::string_view name) {
    return name.starts_with("vitest.config.") || name.starts_with("vite.config.");
  };
  refuse_to_lower_retries(site, site.project.files_above(site.file.path, is_configuration),
                          R"(\bretry:\s*(?:[\w.]+\s*\?\s*)?)");
}

/// Inserts `item` before `next` in a list, on its own line if `next` has one.
Splice insert_item(std::string_view text, Node next, const std::string& item) {
  const std::size_t at = next.span().begin;
  return starts_line(text, at) ? insert_above(text, at, item + ",") : insertion(at, item + ", ");
}

bool is_timeout(Node argument) {
  return argument.is("number") ||
         (argument.is("binary_expression") && argument.field("operator").is("*")) ||
         (is_one_of(argument.type(), {"identifier", "member_expression"}) &&
          contains(lowercase(argument.text()), "timeout"));
}

Proposal mark(const Site& site) {
  refuse_if_unsafe(site);
  const std::string& text = site.file.text();
  const std::vector<Node> arguments = arguments_of(site.entry.syntax);
  const std::string retry = fmt::format("retry: {}", site.retries);
  if (const Node options = options_of(site.entry.syntax)) {
    const Node first = options.first_child();
    return {{first ? insert_item(text, first, retry) : insertion(options.span().begin + 1, retry)},
            retry};
  }
  Proposal proposal{.text = "{ " + retry + " }"};
  if (arguments.size() == 3 && is_timeout(arguments[2])) {
    // After options, a third argument would be ignored, so the timeout moves into them.
    const Span timeout{arguments[1].span().end, arguments[2].span().end};
    proposal.text = fmt::format("{{ {}, timeout: {} }}", retry, arguments[2].text());
    proposal.displaced = timeout.of(text);
    proposal.splices.push_back({timeout, ""});
  } else if (arguments.size() != 2) {
    throw Refusal{"its options are computed, so a retry cannot safely be added to them"};
  }
  proposal.splices.push_back(insert_item(text, arguments[1], proposal.text));
  return proposal;
}

std::vector<Splice> unmark_entry(const SourceFile& /*file*/, const Entry& entry,
                                 const Marker& marker) {
  const Node options = options_of(entry.syntax);
  if (options && same_code(options.text(), marker.text)) {
    return {erase_item(entry.syntax.field("arguments"), options),
            insertion(arguments_of(entry.syntax).back().span().end, marker.displaced)};
  }
  // Somebody may have added options next to ours, so remove only `retry`.
  const Node retry = property_of(options, "retry");
  const std::string_view ours = split(split(marker.text, '{').back(), '}').front();
  if (!retry || !same_code(retry.text(), split(ours, ',').front())) return {};
  return {erase_item(options, retry)};
}

}  // namespace
}  // namespace vitest

const RunnerModule kVitestRunner{vitest::mark, vitest::unmark_entry};

}  // namespace flaky::source
