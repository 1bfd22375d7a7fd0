#include "source/finders/finder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "model/package.hpp"
#include "support/text.hpp"

namespace flaky::source {
namespace {

std::optional<Language> language_run_by(Runner runner) {
  switch (runner) {
    case Runner::pytest: return Language::python;
    case Runner::vitest:
    case Runner::jest:
    case Runner::mocha:
    case Runner::playwright: return Language::javascript;
    case Runner::junit:
    case Runner::testng: return Language::java;
    case Runner::rspec: return Language::ruby;
    case Runner::nextest: return Language::rust;
    case Runner::go: return Language::go;
    case Runner::unknown: break;
  }
  return std::nullopt;
}

/// Keeps the matches that pass, unless none does.
void narrow(std::vector<Match>& matches, const std::function<bool(const Match&)>& passes) {
  if (std::ranges::any_of(matches, passes)) std::erase_if(matches, std::not_fn(passes));
}

Match ambiguous_between(const Entry& one, const Entry& other) {
  return {Whereabouts::ambiguous,
          fmt::format("its name is ambiguous: both {}:{} and {}:{} match it", clean_line(one.path),
                      one.line, clean_line(other.path), other.line)};
}

}  // namespace

Lookup Match::as_lookup() const {
  Lookup lookup{.whereabouts = whereabouts, .reason = reason};
  if (entry != nullptr) {
    lookup.definition = static_cast<const Definition&>(*entry);
    if (runner != Runner::unknown) lookup.definition->runner = runner;
  }
  return lookup;
}

const Finder& finder_for(Language language) {
  switch (language) {
    case Language::python: return kPythonFinder;
    case Language::java: return kJavaFinder;
    case Language::go: return kGoFinder;
    case Language::ruby: return kRubyFinder;
    case Language::rust: return kRustFinder;
    default: return kScriptFinder;
  }
}

Match find_test(Project& project, const Test& test) {
  if (test.plain_id() != test.id) return find_test(project, test.with_plain_id());
  std::optional<Language> language = language_of(test.file);
  if (!language) language = language_run_by(test.runner);
  const Finder* const hinted = language ? &finder_for(*language) : nullptr;
  Match best = hinted != nullptr ? hinted->find(project, test) : no_source();
  if (best.reason != no_source().reason) return best;
  // A hint can be wrong. Scripts come last, since they are searched by content.
  for (const Finder* finder :
       {&kPythonFinder, &kJavaFinder, &kGoFinder, &kRustFinder, &kRubyFinder, &kScriptFinder}) {
    if (finder == hinted) continue;
    Match match = finder->find(project, test);
    if (match.whereabouts < Whereabouts::not_found) return match;
    if (best.reason == no_source().reason) best = std::move(match);
  }
  return best;
}

Match no_source() { return {Whereabouts::not_found, "its source was not found in the repository"}; }

Match unreadable(const std::string& path) {
  return {Whereabouts::not_found, fmt::format("{} is too large to parse (the limit is {} MB)",
                                              clean_line(path), kMaxSourceBytes >> 20U)};
}

Match defined_at(FilePointer file, const Entry& entry) {
  if (!entry.generated_title) return {Whereabouts::found, "", std::move(file), &entry};
  return {Whereabouts::generated, "its title is generated at run time", std::move(file), &entry};
}

Match inherited_from(FilePointer file, const Entry* entry) {
  return {Whereabouts::inherited, "it is inherited from a base class, which other tests may share",
          std::move(file), entry};
}

Match absent_from(const SourceFile& file, bool surely) {
  if (surely && file.tree.error_count() == 0) {
    return {Whereabouts::gone, "it is no longer defined in " + clean_line(file.path)};
  }
  return {Whereabouts::not_found, "its definition was not found in " + clean_line(file.path)};
}

Match file_is_gone(std::string_view path) {
  return {Whereabouts::gone, clean_line(path) + " was not found in the repository"};
}

Match best_of(Project& project, const Test& test, std::vector<Match> matches) {
  if (matches.empty()) return no_source();
  const auto is_defined = [](const Match& match) { return match.entry != nullptr; };
  std::erase_if(matches, [&](const Match& match) {
    return is_defined(match) && !project.is_in_package(match.entry->path, test.package);
  });
  if (matches.empty())
    return {Whereabouts::not_found, "only another package than " + test.package + " has it"};
  if (std::ranges::none_of(matches, is_defined)) {
    return *std::ranges::min_element(matches, {}, &Match::whereabouts);
  }
  narrow(matches, is_defined);
  if (matches.size() > 1 && !test.file.empty()) {
    const Paths claimed = project.index().matching(test.file);
    narrow(matches, [&](const Match& match) {
      return std::ranges::binary_search(claimed, match.entry->path);
    });
  }
  const auto is_namesake = [&](const Match& match) {
    return file_name_of(match.entry->path) == file_name_of(matches.front().entry->path);
  };
  if (test.package != kUnclearPackage && std::ranges::all_of(matches, is_namesake)) {
    // A package may hold others that have no manifest.
    const auto depth = [](const Match& match) {
      return std::ranges::count(match.entry->path, '/');
    };
    const auto least = depth(*std::ranges::min_element(matches, {}, depth));
    narrow(matches,
           [&](const Match& match) { return test.package.empty() || depth(match) == least; });
    narrow(matches,
           [&](const Match& match) { return is_below(match.entry->path, project.tests_root()); });
  }
  return matches.size() == 1 ? matches.front()
                             : ambiguous_between(*matches[0].entry, *matches[1].entry);
}

}  // namespace flaky::source
