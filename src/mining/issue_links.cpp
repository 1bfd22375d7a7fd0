#include "mining/issue_links.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <set>
#include <span>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "mining/review.hpp"
#include "support/log.hpp"
#include "support/ranges.hpp"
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
  return transformed(words, &Word::hash);
}

/// The test's name without its parameters or enclosing groups.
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

/// Whether `text` has `name` as a whole name: not within a longer one, as a file or as a subtest's
/// parent.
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

/// The word sequences between a signature's masked parts, as hashes.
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

/// Finds the reports that mention a test.
class ReportIndex {
 public:
  /// The arguments must outlive this object. `ranked` must have been through `add_particulars`.
  ReportIndex(std::span<const Mined> ranked, const History& history) : history_{history} {
    for (const Mined& mined : ranked) {
      if (mined.basis != ReportBasis::score && !mined.flaky) continue;
      Entry& entry =
          entries_.emplace_back(Entry{.mined = &mined, .text = whole_text(*mined.report)});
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

  /// The best few reports that name the test or quote an error that it flakes with.
  [[nodiscard]] std::vector<LinkedReport> reports_of(const Verdict& verdict) const {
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
      // The test is known to flake, so any sign of failure is enough. "Rename test_x" has none.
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

 private:
  struct Entry {
    const Mined* mined = nullptr;
    std::string text;
    std::vector<std::uint64_t> words;
  };

  /// The entries that contain the rarest of `words`.
  [[nodiscard]] std::span<const std::size_t> candidates(
      std::span<const std::uint64_t> words) const {
    std::span<const std::size_t> fewest;
    for (const std::uint64_t word : words) {
      const auto holders = by_word_.find(word);
      if (holders == by_word_.end()) return {};
      if (fewest.empty() || holders->second.size() < fewest.size()) fewest = holders->second;
    }
    return fewest;
  }

  [[nodiscard]] std::vector<std::size_t> naming(const Test& test) const {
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

  [[nodiscard]] std::vector<std::size_t> quoting(std::string_view signature) const {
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

  const History& history_;
  std::vector<Entry> entries_;
  std::unordered_map<std::uint64_t, std::vector<std::size_t>> by_word_;
  /// By a name without its parameters: one class that has such a test, and whether others do.
  std::unordered_map<std::string_view, std::pair<std::string_view, bool>> names_;
};

constexpr std::size_t kComparedWords = 100;

const Mined* nearest_to(std::string_view description, const std::vector<const Mined*>& choices) {
  LexicalVectors vectors;
  std::vector<Word> words;
  for (const Mined* choice : choices) {
    read_words(choice->report->title + "\n" + choice->report->body, kComparedWords, words);
    vectors.add_row(words, {});
  }
  read_words(description, kComparedWords, words);
  vectors.add_row(words, {});
  vectors.weigh_by_rarity();
  std::vector<float> wanted(vectors.dimensions());
  vectors.add_to(wanted, choices.size(), 1);
  std::size_t best = 0;
  for (std::size_t row = 1; row < choices.size(); ++row) {
    if (vectors.dot(row, wanted) > vectors.dot(best, wanted)) best = row;
  }
  return choices[best];
}

/// The closed and fixed report that is most like a flake: one linked to its test or, failing that,
/// the nearest to `description` of those with its cause. Null where there is none.
const Mined* find_precedent(std::span<const Mined> ranked, const TestNotes& notes,
                            std::string_view description) {
  const std::string_view cause = notes.diagnosis ? notes.diagnosis->cause : kUnknownCause;
  // Ignore open pull requests, since anybody can open one that claims to be a fix.
  std::set<std::int64_t> open;
  for (const Mined& mined : ranked) {
    if (mined.report->open) open.insert(mined.report->number);
  }
  std::vector<const Mined*> alike;
  for (const Mined& mined : ranked) {
    if (mined.fixed_by == 0 || mined.report->open || open.contains(mined.fixed_by)) continue;
    if (std::ranges::count(notes.reports, mined.report->number, &LinkedReport::number) > 0) {
      return &mined;
    }
    if (cause != kUnknownCause && mined.cause == cause) alike.push_back(&mined);
  }
  return alike.empty() ? nullptr : nearest_to(description, alike);
}

constexpr std::string_view kFeedbackFile = ".github/flaky-reports.txt";

bool is_worth_linking(const Verdict& verdict) { return verdict.status != Status::healthy; }

/// The quarantine's pull request and tracking issues name every test, and report nothing new.
bool is_our_own(const Report& report) { return contains(report.body, "<!-- flaky-detector"); }

}  // namespace

IssueLinks::IssueLinks(IssueTracker& tracker, std::uint64_t max_requests, source::SourceTree& tree,
                       Findings& findings)
    : tracker_{tracker}, findings_{findings} {
  if (std::ranges::none_of(findings.judgement.verdicts, is_worth_linking)) return;
  try {
    link(max_requests, tree);
  } catch (const Error& error) {
    failed_ = true;
    findings.warnings.push_back({.message = fmt::format("No issues are linked. {}", error.what())});
  }
}

void IssueLinks::link(std::uint64_t max_requests, source::SourceTree& tree) {
  const std::string feedback = tree.read(std::string{kFeedbackFile}).value_or("");
  const MiningSettings settings{.feedback = read_feedback(feedback, kFeedbackFile)};
  TrackerReading reading = sample_tracker(tracker_, max_requests);
  if (!reading.gap.empty()) {
    log::info("Not every open issue was read; to link older ones, raise link-issues-requests.");
  }
  reports_ = std::move(reading.reports);
  std::erase_if(reports_, is_our_own);
  ranked_ = rank_reports(reports_, settings);
  add_particulars(ranked_, reports_);
  const ReportIndex index{ranked_, findings_.history};
  for (const Verdict& verdict : findings_.judgement.verdicts) {
    if (is_worth_linking(verdict))
      findings_.notes[verdict.test].reports = index.reports_of(verdict);
  }
}

std::string IssueLinks::earlier_fix(TestIndex test) {
  const auto& verdicts = findings_.judgement.verdicts;
  const auto verdict = std::ranges::find(verdicts, test, &Verdict::test);
  if (verdict == verdicts.end()) return {};
  std::string description = findings_.history.tests[test].id;
  for (const SignatureCount& seen : verdict->signatures) {
    description += "\n" + findings_.history.signatures[seen.signature];
  }
  const auto* precedent = find_precedent(ranked_, findings_.notes[test], description);
  if (precedent == nullptr) return {};
  const auto [diff, is_new] = diffs_.try_emplace(precedent->fixed_by);
  try {
    if (is_new) diff->second = code_of_fix(tracker_, precedent->fixed_by, FixContext::diff_only);
  } catch (const Error& error) {
    log::warn(fmt::format("Cannot read the fix in #{}. {}", precedent->fixed_by, error.what()));
  }
  if (diff->second.empty()) return {};
  return fmt::format("\"{}\" was fixed by pull request #{}.\n{}", precedent->report->title,
                     precedent->fixed_by, diff->second);
}

}  // namespace flaky::mining
