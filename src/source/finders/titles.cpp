#include "source/finders/titles.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "source/words.hpp"
#include "support/text.hpp"

namespace flaky::source {
namespace {

const std::string kWildcardText(1, kWildcard);

std::string unescaped(std::string_view escape) {
  if (escape.size() < 2 || escape[1] == '\n' || escape[1] == '\r') return "";
  if (is_one_of(escape, {"\\n", "\\t"})) return " ";
  if (escape == "\\r") return "";
  const bool is_plain = leading_identifier(escape.substr(1)).empty();
  return is_plain ? std::string{escape.substr(1)} : kWildcardText;
}

/// A pattern that is all wildcards would claim any test in the repository.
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
  std::vector<std::string> pieces;
  for (const std::string_view piece : split(title, kWildcard)) pieces.push_back(clean_line(piece));
  const std::string clean = join(pieces, kWildcardText);
  std::string key;
  for (const std::string_view word : split(clean, ' ')) {
    if (word.empty() || word == ">" || word == "›") continue;
    // What is computed may be empty, and then the space beside it is lost.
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
  std::vector<std::string> bare;
  bare.reserve(titles.size());
  for (const std::string& title : titles) bare.emplace_back(unqualified(title));
  return find_in_files(project, test, files, bare);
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
