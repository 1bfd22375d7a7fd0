#include "mining/report_index.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "mining/mentions.hpp"
#include "mining/words.hpp"
#include "support/text.hpp"

namespace flaky::mining {
namespace {

constexpr std::size_t kMaxLinks = 3;
constexpr std::size_t kIndexedWords = 5000;
/// A shorter error, such as "AssertionError: assert False", could be any test's.
constexpr std::size_t kFewestErrorWords = 5;
constexpr std::size_t kQuotedErrorBytes = 180;
constexpr std::size_t kShortestDistinctName = 16;

std::vector<std::uint64_t> word_hashes(std::string_view text) {
  std::vector<Word> words;
  read_words(text, kIndexedWords, words);
  std::vector<std::uint64_t> hashes(words.size());
  std::ranges::transform(words, hashes.begin(), &Word::hash);
  return hashes;
}

/// Without its parameters and, where it is a title, the groups before it.
std::string_view bare_name(std::string_view name) {
  for (const std::string_view separator : {" > ", " › ", "::"}) {
    const std::size_t at = name.substr(0, name.find('[')).rfind(separator);
    if (at != std::string_view::npos) name.remove_prefix(at + separator.size());
  }
  const std::size_t end = name.find_first_of(" [(");
  return end == 0 || end == std::string_view::npos || name[end] == ' ' ? name : name.substr(0, end);
}

/// "CartTest" for "shop.CartTest", and "cart" for "src/cart.test.ts".
std::string_view short_class(std::string_view classname) {
  const std::size_t slash = classname.rfind('/');
  const bool file = slash != std::string_view::npos || contains(classname, ".test.") ||
                    contains(classname, ".spec.");
  if (!file) return classname.substr(classname.find_last_of(".:$") + 1);
  classname.remove_prefix(slash + 1);
  return classname.substr(0, classname.find('.'));
}

/// As a whole name: not as part of a longer one, nor as a file, nor as a subtest's parent.
bool spells_out(std::string_view text, std::string_view name) {
  const auto is_letter = [&](std::size_t at) {
    return at < text.size() &&
           (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
  };
  for (auto at = text.find(name); at != std::string_view::npos; at = text.find(name, at + 1)) {
    const std::size_t end = at + name.size();
    const std::string_view after = text.substr(end);
    const bool goes_on = is_letter(end) || after.starts_with(".py") ||
                         (after.starts_with('/') && is_letter(end + 1));
    if (!goes_on && (at == 0 || !is_letter(at - 1))) return true;
  }
  return false;
}

/// The runs of words between a signature's masks.
std::vector<std::vector<std::uint64_t>> fixed_parts(std::string_view signature) {
  static const RE2 mask{R"(\w*(#|<tmp>|<test>)\w*)"};
  std::string text{signature.substr(0, signature.find('\n'))};
  if (text.size() > kQuotedErrorBytes)
    text.resize(std::min(text.rfind(' ', kQuotedErrorBytes), kQuotedErrorBytes));
  RE2::GlobalReplace(&text, mask, "\n");
  std::vector<std::vector<std::uint64_t>> parts;
  for (const std::string_view part : split(text, '\n')) {
    if (auto words = word_hashes(part); !words.empty()) parts.push_back(std::move(words));
  }
  return parts;
}

bool holds_in_order(std::span<const std::uint64_t> words,
                    const std::vector<std::vector<std::uint64_t>>& parts) {
  for (const auto& part : parts) {
    const auto found = std::ranges::search(words, part);
    if (found.empty()) return false;
    words = {found.end(), words.end()};
  }
  return true;
}

}  // namespace

ReportIndex::ReportIndex(std::span<const Mined> ranked, const History& history)
    : history_{history} {
  for (const Mined& mined : ranked) {
    if (mined.basis != ReportBasis::score && !mined.flaky) continue;
    Entry& entry = entries_.emplace_back(Entry{.mined = &mined, .text = whole_text(*mined.report)});
    entry.words = word_hashes(entry.text);
    for (const std::uint64_t word : entry.words) {
      std::vector<std::size_t>& holders = by_word_[word];
      if (holders.empty() || holders.back() + 1 != entries_.size())
        holders.push_back(entries_.size() - 1);
    }
  }
  for (const Test& test : history.tests) {
    auto& [classname, shared] =
        names_.try_emplace(bare_name(test.name()), test.classname(), false).first->second;
    shared = shared || classname != test.classname();
  }
}

std::span<const std::size_t> ReportIndex::candidates(std::span<const std::uint64_t> words) const {
  std::span<const std::size_t> fewest;
  for (const std::uint64_t word : words) {
    const auto holders = by_word_.find(word);
    if (holders == by_word_.end()) return {};
    if (fewest.empty() || holders->second.size() < fewest.size()) fewest = holders->second;
  }
  return fewest;
}

std::vector<std::size_t> ReportIndex::naming(const Test& test) const {
  const std::string_view name = bare_name(test.name());
  const bool distinct =
      !names_.at(name).second && (is_test_name(name) || name.size() >= kShortestDistinctName);
  const std::vector<std::uint64_t> class_words = word_hashes(short_class(test.classname()));
  std::vector<std::size_t> found;
  for (const std::size_t index : candidates(word_hashes(name))) {
    const Entry& entry = entries_[index];
    if (spells_out(entry.text, name) &&
        (distinct || !std::ranges::search(entry.words, class_words).empty())) {
      found.push_back(index);
    }
  }
  return found;
}

std::vector<std::size_t> ReportIndex::quoting(std::string_view signature) const {
  const auto parts = fixed_parts(signature);
  std::vector<std::uint64_t> words;
  for (const auto& part : parts) words.insert(words.end(), part.begin(), part.end());
  std::vector<std::size_t> found;
  if (words.size() < kFewestErrorWords) return found;
  for (const std::size_t index : candidates(words)) {
    if (holds_in_order(entries_[index].words, parts)) found.push_back(index);
  }
  return found;
}

std::vector<LinkedReport> ReportIndex::reports_of(const Verdict& verdict) const {
  std::set<std::size_t> quoted;
  for (const SignatureCount& seen : verdict.signatures) {
    for (const std::size_t index : quoting(history_.signatures[seen.signature]))
      quoted.insert(index);
  }
  std::vector<LinkedReport> links;
  const auto link = [&](const Report& report, bool about_this_test) {
    links.push_back({.number = report.number,
                     .open_issue = about_this_test && report.open && !report.pull_request,
                     .link = {clean_line(report.title), report.url}});
  };
  for (const std::size_t index : naming(history_.tests[verdict.test])) {
    // The test is known to flake, so any word of failure will do; "Rename test_x" will not.
    const Mined& mined = *entries_[index].mined;
    if (quoted.erase(index) > 0 || mined.flaky || !describe_signs(mined.signs).empty()) {
      link(*mined.report, true);
    }
  }
  for (const std::size_t index : quoted) {
    const Report& report = *entries_[index].mined->report;
    if (links.size() < 2 * kMaxLinks) link(report, named_tests(report).empty());
  }
  std::ranges::stable_partition(links, &LinkedReport::open_issue);
  links.resize(std::min(links.size(), kMaxLinks));
  return links;
}

}  // namespace flaky::mining
