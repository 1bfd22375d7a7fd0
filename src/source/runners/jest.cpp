#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "source/finders/finder.hpp"
#include "source/finders/script.hpp"
#include "source/runners/wrapper.hpp"
#include "source/words.hpp"
#include "support/text.hpp"

namespace flaky::source {
namespace jest {
namespace {

constexpr std::string_view kGlobals = "@jest/globals";

/// Jest's configuration, and the set-up files that it names or that have the usual names.
Paths setup_files(const Site& site) {
  static const RE2 listed{R"((?s)setupFiles\w*["']?\s*:\s*\[(.*?)\])"};
  static const RE2 quoted{R"(["'`](?:<rootDir>/)?([^"'`]+)["'`])"};
  Project& project = site.project;
  Paths paths = project.files_above(site.file.path, [](std::string_view name) {
    return name == "package.json" ||
           (name.starts_with("jest") && contains_any(lowercase(name), {"config", "setup"})) ||
           name.starts_with("setupTests.");
  });
  for (const std::string& configuration : Paths{paths}) {
    re2::StringPiece rest{project.text(configuration)};
    for (re2::StringPiece list; RE2::FindAndConsume(&rest, listed, &list);) {
      for (std::string name; RE2::FindAndConsume(&list, quoted, &name);) {
        paths.push_back(script::resolve_import(project, configuration, name));
      }
    }
  }
  return paths;
}

/// Whether `jest.retryTimes` already applies to the test. A call anywhere affects the whole file,
/// except inside a wrapper like ours.
bool retries_itself(const Site& site) {
  bool found = false;
  site.file.tree.root().walk([&](Node node) {
    if (!contains(node.text(), "retryTimes")) return false;
    const script::Callee callee = script::callee_of(node);
    const Node title = node.field("arguments").first_child();
    if (callee.base == "describe" && contains(title.text(), script::kUnreportedGroup)) {
      return node.span().holds(site.entry.node);
    }
    found = found || callee.has("retryTimes");
    return !found;
  });
  return found;
}

/// A snapshot's key includes every enclosing group, even one that reports leave out.
bool has_snapshots(const Site& site) {
  if (contains_any(site.entry.syntax.text(),
                   {"MatchSnapshot", "MatchingSnapshot", "ImageSnapshot", "currentTestName"})) {
    return true;
  }
  static const RE2 stored{R"((?m)^exports\[`(.*?)(?:: .*)? \d+`\])"};
  const std::string& path = site.file.path;
  re2::StringPiece rest{site.project.text(
      path_in(folder_of(path), "__snapshots__/" + std::string{file_name_of(path)} + ".snap"))};
  for (std::string name; RE2::FindAndConsume(&rest, stored, &name);) {
    const std::string key = title_key(replace_all(name, "\\", ""));
    if (fits(site.entry.pattern, key) || site.entry.pattern.starts_with(key + ": ")) return true;
  }
  return false;
}

void refuse_if_unsafe(const Site& site, const std::string& setup) {
  const auto version = script::lowest_version(site.project, site.file.path, "jest");
  if ((version && version->first < 27) || contains(setup, "jest-jasmine2")) {
    throw Refusal{"retries for one test need Jest 27 or later, with its default runner"};
  }
  if (retries_itself(site)) throw RetriedAlready{"its file already calls jest.retryTimes"};
  if (contains(setup, "retryTimes")) throw RetriedAlready{"Jest's set-up already retries tests"};
  if (script::callee_of(site.entry.syntax).has("concurrent")) {
    throw Refusal{"it is concurrent, and would not be in a group of its own"};
  }
  if (has_snapshots(site)) {
    throw Refusal{"it has stored snapshots, whose names a group around it would change"};
  }
}

bool is_called(std::string_view code, std::string_view name) {
  const RE2 use{R"((^|[^\w.@/-]))" + RE2::QuoteMeta(name) + R"([.(]\S)"};
  return !name.empty() && RE2::PartialMatch(code, use);
}

/// The names in `needed` that must be imported.
std::vector<std::string> missing_names(const Site& site, const std::string& setup, Words needed) {
  static const RE2 no_globals{R"(injectGlobals["']?\s*[:=]\s*false)"};
  static const RE2 module_type{R"("type"\s*:\s*"module")"};
  const script::Bindings& bindings = script::bindings_of(site.file);
  const bool is_typed = site.file.tree.language() != Language::javascript;
  const bool imports_globals = std::ranges::any_of(
      bindings, [](const auto& binding) { return binding.second.module == kGlobals; });
  const bool imports_all = imports_globals && (is_typed || RE2::PartialMatch(setup, no_globals));
  // In a native ES module, `jest` is the only one of these that is not a global.
  const bool is_module =
      site.file.path.ends_with(".mjs") || contains(setup, "vm-modules") ||
      (RE2::PartialMatch(setup, module_type) && !site.file.path.ends_with(".cjs"));
  std::vector<std::string> missing;
  for (const std::string_view name : needed) {
    if (const auto bound = bindings.find(name); bound != bindings.end()) {
      if (bound->second.module == kGlobals) continue;
      throw Refusal{fmt::format("its file gives `{}` another meaning", name)};
    }
    // A name that the file uses without importing it is a global there.
    if (is_called(site.file.text(), name)) continue;
    if (imports_all || (name == "jest" && (is_module || imports_globals)))
      missing.emplace_back(name);
  }
  if (!missing.empty() && is_typed && !imports_globals &&
      !script::declared_range(site.project, site.file.path, kGlobals)) {
    throw Refusal{"in an ES module the marker needs @jest/globals, which the project lacks"};
  }
  return missing;
}

/// Adds the import after the first existing one, or else before the first statement, so that a
/// leading docblock stays first.
void import_names(const Site& site, const std::vector<std::string>& names, Proposal& proposal) {
  const std::string& text = site.file.text();
  const std::vector<Node> statements = site.file.tree.root().children();
  const auto anchor = std::ranges::find_if(statements, [](Node statement) {
    return statement.is("import_statement") ||
           (statement.type().ends_with("declaration") && contains(statement.text(), kGlobals));
  });
  const bool has_anchor = anchor != statements.end();
  const bool is_required = has_anchor ? !anchor->is("import_statement")
                                      : contains_any(text, {"require(", "module.exports"});
  proposal.support =
      fmt::format(fmt::runtime(is_required ? "const {{ {0} }} = require({1}{2}{1}){3}\n"
                                           : "import {{ {0} }} from {1}{2}{1}{3}\n"),
                  join(names, ", "), script::quote_of(site.entry), kGlobals,
                  script::statement_of(site.entry.syntax).child_of_type(";") ? ";" : "");
  const Node first = statements.front().is("hash_bang_line") ? statements[1] : statements.front();
  const bool follows = has_anchor && anchor->span().end < site.entry.span.begin;
  const std::size_t at =
      follows ? next_line(text, anchor->span().end) : line_start(text, first.span().begin);
  // Put the import before the wrapper's opening line, which may start at the same position.
  const auto later = std::ranges::find_if(
      proposal.splices, [&](const Splice& splice) { return splice.replaced.begin >= at; });
  proposal.splices.insert(later, insert_lines(text, at, proposal.support));
}

Proposal mark(const Site& site) {
  std::string setup;
  for (const std::string& path : setup_files(site)) setup += site.project.text(path);
  refuse_if_unsafe(site, setup);
  script::Wrapper wrapper{fmt::format("describe({0}{1}{0}, () => {{", script::quote_of(site.entry),
                                      script::kUnreportedGroup)};
  // The types in @types/jest can lag behind Jest, so typed files keep to the older form.
  const bool can_confine =
      script::lowest_version(site.project, site.file.path, "jest") >= std::pair{30, 5} &&
      site.file.tree.language() == Language::javascript;
  std::vector<std::string> missing;
  if (can_confine) {
    wrapper.settings = {
        fmt::format("jest.retryTimes({}, {{ entireDescribe: true }})", site.retries)};
    missing = missing_names(site, setup, {"describe", "jest"});
  } else {
    // Jest reads the retry count once per group, after its `beforeAll` hooks.
    wrapper.settings = {fmt::format("beforeAll(() => {{ jest.retryTimes({}); }})", site.retries),
                        "afterAll(() => { jest.retryTimes(0); })"};
    missing = missing_names(site, setup, {"afterAll", "beforeAll", "describe", "jest"});
  }
  Proposal proposal = script::wrap(site, wrapper);
  if (!missing.empty()) import_names(site, missing, proposal);
  proposal.notes = {
      "Jest retries only whole groups, so each marked test gets one of its own. "
      "Reports leave out a group named ROOT_DESCRIBE_BLOCK, so ids stay the same; "
      "a `jest -t` pattern that spans a test's group and title must allow for it."};
  return proposal;
}

/// Removes our import unless its names are still used. They were unbound before, so any use needs
/// it.
std::vector<Splice> drop_support(const SourceFile& file, const Marker& marker) {
  if (contains(file.text(), script::kUnreportedGroup)) return {};
  for (const Node statement : file.tree.root().children()) {
    if (!same_code(statement.text(), marker.support)) continue;
    const std::string_view names = split(split(statement.text(), '{').back(), '}').front();
    const std::string_view rest = std::string_view{file.text()}.substr(statement.span().end);
    const bool is_used = std::ranges::any_of(
        split(names, ','), [&](std::string_view name) { return is_called(rest, trim(name)); });
    if (!is_used) return {erase(file.text(), statement.span())};
  }
  return {};
}

}  // namespace
}  // namespace jest

const RunnerModule kJestRunner{jest::mark, script::unwrap, jest::drop_support};

}  // namespace flaky::source
