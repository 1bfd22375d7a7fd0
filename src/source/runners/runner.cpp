#include "source/runners/runner.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "support/ranges.hpp"
#include "support/text.hpp"

namespace flaky::source {
namespace {

const ClassOutline* heir_in(const SourceFile& file, const std::string& base,
                            const std::string& method, Node owner) {
  for (const ClassOutline& outline : file.classes) {
    if (outline.syntax == owner || !is_among(base, outline.bases)) {
      continue;
    }
    std::vector<std::string> overriding = outline.titles;
    overriding.push_back(method);
    if (file.entries_titled(overriding).empty()) return &outline;
  }
  return nullptr;
}

/// Whether the file defines its own class called `name`, instead of importing one.
bool has_own_class(const SourceFile& file, const std::string& name) {
  return std::ranges::any_of(file.classes, [&](const ClassOutline& outline) {
    return outline.titles.back() == name && !is_among(name, outline.bases);
  });
}

}  // namespace

std::vector<Splice> unmarking(Project& project, const Marker& marker) {
  const RunnerModule* const runner = runner_for(marker.runner);
  if (runner == nullptr) return {};
  if (runner->unmark != nullptr) return runner->unmark(project, marker);
  const FilePointer file = project.file(marker.file);
  if (!file) return {};
  for (const Entry* entry : file->entries_titled(marker.target)) {
    if (auto splices = runner->unmark_entry(*file, *entry, marker); !splices.empty())
      return splices;
  }
  return {};
}

const RunnerModule* runner_for(Runner runner) {
  switch (runner) {
    case Runner::pytest: return &kPytestRunner;
    case Runner::vitest: return &kVitestRunner;
    case Runner::jest: return &kJestRunner;
    case Runner::mocha: return &kMochaRunner;
    case Runner::playwright: return &kPlaywrightRunner;
    case Runner::junit: return &kJunitRunner;
    case Runner::testng: return &kTestngRunner;
    case Runner::rspec: return &kRspecRunner;
    case Runner::nextest: return &kNextestRunner;
    default: return nullptr;
  }
}

void refuse_to_lower_retries(const Site& site, const Paths& configurations,
                             std::string_view setting) {
  const RE2 pattern{fmt::format(R"((?m)^[^#/\n]*?{}(\d{{1,6}})\b)", setting)};
  for (const std::string& path : configurations) {
    re2::StringPiece rest{site.project.text(path)};
    for (unsigned retries = 0; RE2::FindAndConsume(&rest, pattern, &retries);) {
      if (retries <= site.retries) continue;
      throw RetriedAlready{
          fmt::format("{} already retries tests {} times, which is more than a "
                      "marker would",
                      clean_line(path), retries)};
    }
  }
}

std::string launcher_matching(const Site& site, std::string_view expression) {
  const RE2 pattern{fmt::format(R"((?m)^[^#\n]*?(?:{}))", expression)};
  Paths paths = site.project.files_above(
      site.file.path, {"package.json", "Makefile", "justfile", "Justfile", ".gitlab-ci.yml"});
  std::ranges::copy(site.project.workflows(), std::back_inserter(paths));
  const auto found = std::ranges::find_if(paths, [&](const std::string& path) {
    return RE2::PartialMatch(site.project.text(path), pattern);
  });
  return found == paths.end() ? "" : clean_line(*found);
}

void refuse_if_inherited(const Site& site, const Paths& neighbours) {
  if (site.entry.scopes.empty()) return;
  const std::string& owner = site.entry.titles[site.entry.titles.size() - 2];
  const auto check = [&](const SourceFile& file) {
    if (const auto* heir = heir_in(file, owner, site.entry.name, site.entry.scopes.back())) {
      throw Refusal{fmt::format("{} inherits it, so a marker would affect that test too",
                                clean_line(heir->titles.back()))};
    }
  };
  check(site.file);
  for (const std::string& path : neighbours) {
    if (!contains_word(site.project.text(path), owner)) continue;
    const FilePointer file = site.project.file(path);
    if (file && !has_own_class(*file, owner)) check(*file);
  }
}

const Paths& neighbours_mentioning(const Site& site, std::string_view word,
                                   std::size_t most_requests) {
  return site.file.remember(fmt::format("neighbours {} {}", word, most_requests), [&] {
    const std::string& own = site.file.path;
    Paths paths = site.project.test_files(site.file.tree.language());
    std::erase(paths, own);
    std::ranges::stable_partition(
        paths, [&](const std::string& path) { return folder_of(path) == folder_of(own); });
    paths = site.project.affordable(paths, most_requests);
    std::erase_if(paths, [&](auto& path) { return !contains_word(site.project.text(path), word); });
    return paths;
  });
}

void refuse_if_shared_in_java(const Site& site) {
  constexpr std::size_t most_requests = 15;
  const Node owner = site.entry.scopes.back();
  const Node modifiers = owner.child_of_type("modifiers");
  if (owner.is("interface_declaration") || modifiers.child_of_type("abstract")) {
    throw Refusal{"it is defined in a base class, which other tests may share"};
  }
  const std::string_view name = owner.field("name").text();
  const bool is_final = static_cast<bool>(modifiers.child_of_type("final"));
  if (!is_final) refuse_if_inherited(site, neighbours_mentioning(site, name, most_requests));
}

}  // namespace flaky::source
