#include "source/finders/finder.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "support/ranges.hpp"
#include "support/text.hpp"

namespace flaky::source {
namespace {

/// Keeps only the matches that pass. Keeps them all if none does.
void narrow(std::vector<Match>& matches, const std::function<bool(const Match&)>& passes) {
  if (std::ranges::any_of(matches, passes)) std::erase_if(matches, std::not_fn(passes));
}

Match ambiguous_between(const Entry& one, const Entry& other) {
  return {Whereabouts::ambiguous,
          fmt::format("its name is ambiguous: both {}:{} and {}:{} match it", clean_line(one.path),
                      one.line, clean_line(other.path), other.line)};
}

const std::string kWildcardText(1, kWildcard);

std::string unescaped(std::string_view escape) {
  if (escape.size() < 2 || escape[1] == '\n' || escape[1] == '\r') return "";
  if (is_one_of(escape, {"\\n", "\\t"})) return " ";
  if (escape == "\\r") return "";
  const bool is_plain = leading_identifier(escape.substr(1)).empty();
  return is_plain ? std::string{escape.substr(1)} : kWildcardText;
}

/// A pattern of only wildcards would match every test in the repository.
bool says_something(std::string_view pattern) {
  return pattern.find_first_not_of(kWildcardText + " ") != std::string_view::npos;
}

void add_literal_matches(const FilePointer& file, const std::string& key,
                         std::vector<Match>& matches) {
  if (key.empty()) return;
  for (auto [at, end] = file->by_key.equal_range(key); at != end; ++at) {
    matches.push_back(defined_at(file, file->entries[at->second]));
  }
}

void add_pattern_matches(const FilePointer& file, const std::string& key, bool is_only_file,
                         std::vector<Match>& matches) {
  for (auto [at, end] = file->by_key.equal_range(""); at != end; ++at) {
    const Entry& entry = file->entries[at->second];
    if ((is_only_file || says_something(entry.pattern)) && fits(entry.pattern, key)) {
      matches.push_back(defined_at(file, entry));
    }
  }
}

Match choose(Project& project, const Test& test, std::vector<Match> matches) {
  const auto is_exact = [&](const Match& match) { return trim(match.entry->name) == test.name(); };
  if (std::ranges::any_of(matches, is_exact)) std::erase_if(matches, std::not_fn(is_exact));
  const auto is_generated = [](const Match& match) { return match.entry->generated_title; };
  if (matches.size() > 1 && std::ranges::all_of(matches, is_generated)) {
    return {matches.front().whereabouts, matches.front().reason};
  }
  return best_of(project, test, std::move(matches));
}

std::optional<Match> find_in_files(Project& project, const Test& test,
                                   const std::vector<FilePointer>& files,
                                   const std::vector<std::string>& titles) {
  std::vector<Match> matches;
  for (const std::string& title : titles) {
    const std::string key = title_key(title);
    for (const FilePointer& file : files) add_literal_matches(file, key, matches);
    if (!matches.empty()) return choose(project, test, std::move(matches));
  }
  for (const std::string& title : titles) {
    const std::string key = title_key(title);
    for (const FilePointer& file : files) {
      add_pattern_matches(file, key, files.size() == 1, matches);
    }
    if (!matches.empty()) return choose(project, test, std::move(matches));
  }
  return std::nullopt;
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
  // The language hint can be wrong. Try JavaScript last, since its finder searches file contents.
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
    // Prefer the shallowest file: deeper ones may be in nested packages that have no manifest.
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

std::string literal_title(Node literal) {
  std::string title;
  for (const Node part : literal.children()) {
    if (part.is("escape_sequence")) {
      title += unescaped(part.text());
    } else if (part.is("string_content") && literal.text().starts_with('\'')) {
      title += replace_all(replace_all(part.text(), "\\'", "'"), "\\\\", "\\");
    } else if (is_one_of(part.type(), {"string_fragment", "string_content"})) {
      title += part.text();
    } else {
      title += kWildcard;
    }
  }
  return title;
}

std::string with_parameters_wild(std::string title) {
  static const RE2 placeholder{R"(%[sdifjoOpc#$]|\$[\w#]+(?:\.\w+)*)"};
  RE2::GlobalReplace(&title, placeholder, kWildcardText);
  return replace_all(title, "%%", "%");
}

std::string shown(std::string_view pattern) { return replace_all(pattern, kWildcardText, "*"); }

std::string title_key(std::string_view title) {
  const std::string clean = join(transformed(split(title, kWildcard), clean_line), kWildcardText);
  std::string key;
  for (const std::string_view word : split(clean, ' ')) {
    if (word.empty() || word == ">" || word == "›") continue;
    // Drop spaces next to a wildcard: if the computed text is empty, the report loses them.
    if (!key.empty() && key.back() != kWildcard && word.front() != kWildcard) key += ' ';
    key += word;
  }
  return key;
}

std::string_view unqualified(std::string_view name) {
  return name.ends_with(']') ? name.substr(0, name.rfind(" [")) : name;
}

bool fits(std::string_view pattern, std::string_view title) {
  const std::vector<std::string_view> pieces = split(pattern, kWildcard);
  if (pieces.size() == 1) return pattern == title;
  if (!title.starts_with(pieces.front())) return false;
  title.remove_prefix(pieces.front().size());
  for (std::size_t at = 1; at + 1 < pieces.size(); ++at) {
    const std::size_t found = title.find(pieces[at]);
    if (found == std::string_view::npos) return false;
    title.remove_prefix(found + pieces[at].size());
  }
  return title.ends_with(pieces.back());
}

void index_titles(SourceFile& file) {
  for (std::size_t at = 0; at < file.entries.size(); ++at) {
    std::string& pattern = file.entries[at].pattern;
    pattern = title_key(pattern);
    file.by_key.emplace(contains(pattern, kWildcardText) ? "" : pattern, at);
  }
  for (std::string& opening : file.openings) opening = title_key(opening);
}

std::optional<Match> find_titled(Project& project, const Test& test, const Paths& paths,
                                 const std::vector<std::string>& titles) {
  std::vector<FilePointer> files;
  for (const std::string& path : paths) {
    if (FilePointer file = project.file(path)) files.push_back(std::move(file));
  }
  if (auto match = find_in_files(project, test, files, titles)) return match;
  if (unqualified(test.name()) == test.name()) return std::nullopt;
  const auto bare = [](const std::string& title) { return std::string{unqualified(title)}; };
  return find_in_files(project, test, files, transformed(titles, bare));
}

bool cannot_generate(const SourceFile& file, const std::vector<std::string>& titles) {
  return std::ranges::all_of(titles, [&](const std::string& title) {
    const std::string key = title_key(title);
    return std::ranges::none_of(file.openings, [&](auto& opening) { return fits(opening, key); }) &&
           std::ranges::none_of(file.entries,
                                [&](auto& entry) { return fits(entry.pattern, key); });
  });
}

}  // namespace flaky::source
