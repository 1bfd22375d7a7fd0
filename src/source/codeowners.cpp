#include "source/codeowners.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "support/text.hpp"

namespace flaky::source {
namespace {

/// GitHub ignores a larger file.
constexpr std::size_t kMaxCodeOwnersBytes = std::size_t{3} << 20;

bool is_owner(std::string_view word) {
  static const RE2 email{R"([^@\s]+@[\w.-]+)"};
  return is_handle(word) || RE2::FullMatch(word, email);
}

/// A line's words before any comment. A backslash keeps a space inside a word.
std::vector<std::string> words_of(const std::string& line) {
  static const RE2 next_word{R"(\s*((?:\\.|[^\s#\\])(?:\\.|[^\s\\])*))"};
  std::vector<std::string> words;
  re2::StringPiece rest{line};
  for (std::string word; RE2::Consume(&rest, next_word, &word);) words.push_back(word);
  return words;
}

std::vector<std::string> segments_of(std::string_view pattern) {
  const bool folder_only = pattern.ends_with('/');
  if (folder_only) pattern.remove_suffix(1);
  std::vector<std::string> segments;
  if (!contains(pattern, "/")) segments.emplace_back("**");
  for (const auto segment : split(pattern, '/')) {
    if (!segment.empty()) segments.push_back(replace_all(segment, "[", "\\["));
  }
  // A pattern also matches everything below it, except that "docs/*" matches only direct children.
  const bool own_files_only = !folder_only && pattern.ends_with("/*");
  if (folder_only || pattern.ends_with("**")) segments.emplace_back("*");
  if (!own_files_only) segments.emplace_back("**");
  return segments;
}

}  // namespace

CodeOwners::CodeOwners(std::string_view text) {
  if (text.size() > kMaxCodeOwnersBytes) return;
  text = without_bom(text);
  for (const auto line : split(text, '\n')) {
    const auto words = words_of(std::string{line});
    if (words.empty() || words[0].starts_with('!')) continue;
    if (!std::all_of(words.begin() + 1, words.end(), is_owner)) continue;
    rules_.push_back({PathGlob{segments_of(words[0])}, {words.begin() + 1, words.end()}});
  }
}

CodeOwners CodeOwners::read(SourceTree& tree) {
  for (const std::string_view path : kCodeOwnersPaths) {
    if (const auto text = tree.read(std::string{path})) return CodeOwners{*text};
  }
  return CodeOwners{};
}

std::vector<std::string> CodeOwners::owners_of(std::string_view path) const {
  if (path.empty()) return {};
  const auto last = std::find_if(rules_.rbegin(), rules_.rend(),
                                 [&](const Rule& rule) { return rule.paths.matches(path); });
  return last == rules_.rend() ? std::vector<std::string>{} : last->owners;
}

bool is_handle(std::string_view owner) {
  static const RE2 handle{R"(@[A-Za-z0-9][\w-]*(?:/[\w.-]+)?)"};
  return RE2::FullMatch(owner, handle);
}

}  // namespace flaky::source
