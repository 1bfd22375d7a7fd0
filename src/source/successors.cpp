#include "source/renamed_tests.hpp"

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "source/locate.hpp"
#include "source/words.hpp"
#include "support/text.hpp"

namespace flaky::source {
namespace {

/// Sorted hashes of the pieces of a name or of code, for measuring similarity.
using Pieces = std::vector<std::size_t>;

/// A fingerprint of a test's code that ignores its name, layout and comments.
struct TestCode {
  /// Equal for equal code.
  std::size_t digest = 0;
  /// Each token paired with the one before it.
  Pieces pairs;
  /// The identifiers and literals, except those that every test has.
  Pieces terms;
};

std::size_t hash_of(std::string_view text) { return std::hash<std::string_view>{}(text); }

std::size_t combined(std::size_t a, std::size_t b) { return (a * 0x100000001b3U) ^ b ^ (a >> 29U); }

bool is_string_literal(Node node) {
  return is_one_of(node.type(), {"string", "template_string"}) ||
         node.type().ends_with("string_literal");
}

/// Drops quotes and backslashes, since formatters change quotes and therefore escapes.
std::string unquoted(std::string_view literal) {
  std::string text{literal};
  std::erase_if(text, [](char c) { return c == '"' || c == '\'' || c == '`' || c == '\\'; });
  return text;
}

bool is_title(const std::string& token, const Definition& definition) {
  const std::string title = unquoted(definition.titles.back());
  if (!contains(title, "*")) return token == title;
  return std::ranges::all_of(split(title, '*'),
                             [&](std::string_view piece) { return contains(token, piece); });
}

bool is_in_every_test(std::string_view word) {
  return is_one_of(word, {"self", "it", "test", "Test", "t", "T", "testing", "done", "expect"});
}

/// From 0 for nothing in common to 1 for the same pieces.
double likeness(const Pieces& a, const Pieces& b) {
  std::size_t shared = 0;
  auto other = b.begin();
  for (const std::size_t piece : a) {
    while (other != b.end() && *other < piece) ++other;
    if (other == b.end() || *other != piece) continue;
    ++shared;
    ++other;
  }
  return shared == 0 ? 0
                     : 2.0 * static_cast<double>(shared) / static_cast<double>(a.size() + b.size());
}

/// The words of a name, whether it is written with spaces, underscores or capitals.
Pieces words_of_name(std::string_view name) {
  std::string spaced;
  bool after_lower_case = false;
  for (const char letter : name) {
    const auto byte = static_cast<unsigned char>(letter);
    if (std::isupper(byte) != 0 && after_lower_case) spaced += ' ';
    after_lower_case = std::islower(byte) != 0;
    spaced += std::isalnum(byte) != 0 || byte >= 0x80 ? letter : ' ';
  }
  spaced = lowercase(spaced);
  Pieces words;
  for (const std::string_view word : split(spaced, ' ')) {
    if (!is_one_of(word, {"", "test", "should"})) words.push_back(hash_of(word));
  }
  std::ranges::sort(words);
  return words;
}

TestCode code_of(const Definition& definition, const SyntaxTree& file) {
  TestCode code;
  std::size_t previous = 0;
  bool has_met_title = false;
  const auto add = [&](std::string_view token) {
    const std::size_t hash = hash_of(token);
    code.digest = combined(code.digest, hash);
    code.pairs.push_back(combined(std::exchange(previous, hash), hash));
  };
  const auto enter = [&](Node node) {
    const Span span = node.span();
    if (span.end <= definition.span.begin || span.begin >= definition.span.end || node.is_comment())
      return false;
    const bool is_string = is_string_literal(node);
    if (!is_string && !node.all_children().empty()) return true;
    const std::string token = is_string ? unquoted(node.text()) : std::string{node.text()};
    const bool is_term = is_string || node.type().ends_with("identifier");
    if (is_term && !has_met_title && node.line() == definition.line &&
        is_title(token, definition)) {
      has_met_title = true;
    } else if (is_string || !is_one_of(trim(token), {",", ";", ""})) {
      add(token);
      if (is_term && !is_in_every_test(token)) code.terms.push_back(previous);
    }
    return false;
  };
  // Add a token at the end of each block, since Python has none.
  file.root().covering(definition.span).walk(enter, [&](Node node) {
    if (node.is("block") && definition.span.holds(node.span())) add("\n");
  });
  std::ranges::sort(code.pairs);
  std::ranges::sort(code.terms);
  return code;
}

/// Beyond this many comparisons, only tests with the same code or titles are paired.
constexpr std::size_t kMostComparisons = 1'000'000;
/// The margin by which a pair's score must beat every other pairing of either test.
constexpr double kLead = 0.05;
/// With fewer names and literals, different tests look alike.
constexpr std::size_t kFewestTerms = 6;
/// A shorter title, such as `test_create` or "works offline", is shared by many tests.
constexpr std::size_t kFewestWords = 3;

struct Candidate {
  Definition definition;
  /// Its file's path after the change.
  std::string file;
  TestCode code;
  Pieces words;
  /// Its counterpart on the other side.
  std::optional<std::size_t> partner;
  /// The nearest test above it that has a counterpart, by its position before the change.
  std::optional<std::size_t> follows;

  [[nodiscard]] const std::vector<std::string>& titles() const { return definition.titles; }
};

using Side = std::vector<Candidate>;

void add_tests(Locator& locator, const std::string& path, const std::string& file, Side& side) {
  for (Definition& definition : locator.tests_in(path)) {
    TestCode code = code_of(definition, *locator.syntax(path));
    Pieces words = words_of_name(definition.titles.back());
    side.push_back({std::move(definition), file, std::move(code), std::move(words)});
  }
}

/// How much two tests have in common.
struct Resemblance {
  double code = 0;
  double name = 0;
  bool same_title = false;
  bool has_common_title = false;
  bool same_place = false;
  bool is_short = false;

  Resemblance(const Candidate& old, const Candidate& fresh)
      : code{old.code.digest == fresh.code.digest ? 1
                                                  : (likeness(old.code.pairs, fresh.code.pairs) +
                                                     likeness(old.code.terms, fresh.code.terms)) /
                                                        2},
        name{likeness(old.words, fresh.words)},
        same_title{old.titles().back() == fresh.titles().back()},
        has_common_title{old.words.size() < kFewestWords},
        same_place{old.file == fresh.file && old.follows == fresh.follows},
        is_short{std::min(old.code.terms.size(), fresh.code.terms.size()) < kFewestTerms} {}

  /// Whether the two are the same test. The less alike the code, the more the name and position
  /// must agree. `best_name` is the best name similarity of any pairing of either test.
  [[nodiscard]] bool is_enough(double best_name) const {
    if (same_title) return code >= (same_place ? 0.3 : has_common_title ? 0.8 : 0.5);
    if (code == 1) return same_place;
    if (is_short) return same_place && name >= 0.6 && code >= 0.7;
    if (name >= 0.5) return code >= (same_place && name >= best_name ? 0.6 : 0.8);
    return same_place && code >= 0.85;
  }

  [[nodiscard]] double score() const {
    return code + 0.4 * name + (same_title ? 0.2 : 0) + (same_place ? 0.1 : 0);
  }
};

class Matcher {
 public:
  Matcher(Side old, Side fresh) : old_{std::move(old)}, fresh_{std::move(fresh)} {}

  std::vector<Successor> match() && {
    pair_by([](const Candidate& one) { return std::tie(one.file, one.titles(), one.code.digest); },
            true);
    pair_by([](const Candidate& one) { return std::tie(one.file, one.titles()); }, true);
    pair_by([](const Candidate& one) { return std::tie(one.titles(), one.code.digest); });
    pair_by([](const Candidate& one) { return std::tie(one.titles().back(), one.code.digest); });
    pair_distinct_code();
    // Repeat, since each new pair anchors its neighbours' positions and removes a rival.
    constexpr int kMostRounds = 8;
    for (int round = 0; round < kMostRounds && pair_by_resemblance();) ++round;

    std::vector<Successor> found;
    for (const Candidate& old : old_) {
      if (!old.partner) continue;
      const Candidate& fresh = fresh_[*old.partner];
      if (old.definition.path != fresh.definition.path || old.titles() != fresh.titles())
        found.push_back({old.definition, fresh.definition, old.code.digest == fresh.code.digest});
    }
    return found;
  }

 private:
  using Positions = std::vector<std::size_t>;

  void pair(std::size_t old, std::size_t fresh) {
    old_[old].partner = fresh;
    fresh_[fresh].partner = old;
  }

  static Positions unpaired(const Side& side) {
    Positions positions;
    for (std::size_t at = 0; at < side.size(); ++at) {
      if (!side[at].partner) positions.push_back(at);
    }
    return positions;
  }

  /// Pairs tests whose key is unique on both sides. With `in_order`, also pairs those that share a
  /// key, in source order.
  template <class KeyOf>
  void pair_by(const KeyOf& key_of, bool in_order = false) {
    std::map<decltype(key_of(old_.front())), std::pair<Positions, Positions>> groups;
    for (const std::size_t at : unpaired(old_)) groups[key_of(old_[at])].first.push_back(at);
    for (const std::size_t at : unpaired(fresh_)) groups[key_of(fresh_[at])].second.push_back(at);
    for (const auto& [key, group] : groups) {
      const auto& [old, fresh] = group;
      if (!in_order && (old.size() != 1 || fresh.size() != 1)) continue;
      for (std::size_t at = 0; at < std::min(old.size(), fresh.size()); ++at)
        pair(old[at], fresh[at]);
    }
  }

  /// Pairs tests with identical, non-trivial code that no other test has on either side.
  void pair_distinct_code() {
    std::map<std::size_t, std::pair<Positions, Positions>> groups;
    for (std::size_t at = 0; at < old_.size(); ++at)
      groups[old_[at].code.digest].first.push_back(at);
    for (std::size_t at = 0; at < fresh_.size(); ++at)
      groups[fresh_[at].code.digest].second.push_back(at);
    for (const auto& [digest, group] : groups) {
      const auto& [old, fresh] = group;
      if (old.size() == 1 && fresh.size() == 1 && !old_[old[0]].partner &&
          !fresh_[fresh[0]].partner && !old_[old[0]].code.terms.empty())
        pair(old[0], fresh[0]);
    }
  }

  /// Sets `follows`. A test that moved between files is not used as an anchor.
  void note_places() {
    for (const bool is_old : {true, false}) {
      Side& side = is_old ? old_ : fresh_;
      std::optional<std::size_t> last;
      for (std::size_t at = 0; at < side.size(); ++at) {
        Candidate& one = side[at];
        if (at > 0 && side[at - 1].file != one.file) last.reset();
        one.follows = last;
        if (one.partner && (is_old ? fresh_ : old_)[*one.partner].file == one.file)
          last = is_old ? at : *one.partner;
      }
    }
  }

  struct Ranking {
    double best = 0;
    double second = 0;
    double best_name = 0;
    std::size_t with = 0;

    void offer(const Resemblance& resemblance, std::size_t other) {
      const double score = resemblance.score();
      best_name = std::max(best_name, resemblance.name);
      second = std::max(second, std::min(score, best));
      if (score > best) std::tie(best, with) = std::pair{score, other};
    }
    [[nodiscard]] bool is_clear() const { return best >= second + kLead; }
  };

  /// Whether a test with the same title on the other side, paired or not, has a code similarity
  /// above `code`.
  static bool has_closer_namesake(const Candidate& one, const Side& others, double code) {
    return std::ranges::any_of(others, [&](const Candidate& other) {
      return other.titles().back() == one.titles().back() && Resemblance{one, other}.code > code;
    });
  }

  /// Returns whether it found any pair.
  bool pair_by_resemblance() {
    const Positions old = unpaired(old_);
    const Positions fresh = unpaired(fresh_);
    if (old.empty() || fresh.empty() || old.size() * fresh.size() > kMostComparisons) return false;
    note_places();
    std::vector<Ranking> of_old(old_.size());
    std::vector<Ranking> of_fresh(fresh_.size());
    for (const std::size_t a : old) {
      for (const std::size_t b : fresh) {
        const Resemblance resemblance{old_[a], fresh_[b]};
        of_old[a].offer(resemblance, b);
        of_fresh[b].offer(resemblance, a);
      }
    }
    bool found = false;
    for (const std::size_t a : old) {
      const std::size_t b = of_old[a].with;
      if (!of_old[a].is_clear() || !of_fresh[b].is_clear() || of_fresh[b].with != a) continue;
      const Resemblance resemblance{old_[a], fresh_[b]};
      if (!resemblance.is_enough(std::max(of_old[a].best_name, of_fresh[b].best_name)) ||
          has_closer_namesake(old_[a], fresh_, resemblance.code) ||
          has_closer_namesake(fresh_[b], old_, resemblance.code))
        continue;
      pair(a, b);
      found = true;
    }
    return found;
  }

  Side old_;
  Side fresh_;
};

}  // namespace

std::vector<Successor> find_successors(Locator& before, Locator& after,
                                       const ChangedFiles& changes) {
  Side old;
  Side fresh;
  for (const auto& [path, changed] : changes) {
    if (!changed.is_new)
      add_tests(before, changed.previous_path.empty() ? path : changed.previous_path, path, old);
    if (!changed.is_deleted) add_tests(after, path, path, fresh);
  }
  return Matcher{std::move(old), std::move(fresh)}.match();
}

}  // namespace flaky::source
