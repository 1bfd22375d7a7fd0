#include "mining/ranker.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <boost/unordered/unordered_flat_map.hpp>
#include <functional>
#include <map>
#include <stdexcept>
#include <string_view>

#include "mining/embedded.hpp"
#include "support/json.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace flaky::mining {
namespace {

/// One bit for each group of terms.
using TermSet = std::uint64_t;

constexpr std::size_t kMaxGroupsOfSign = 4;
constexpr std::size_t kLongestPhrase = 8;
constexpr float kWorthOutsideTitle = 0.85F;
/// Signs overlap, so each weaker sign is discounted by this factor again.
constexpr float kWorthOfNextSign = 0.35F;

struct Sign {
  std::string says;
  float weight = 0;
  std::vector<TermSet> groups;
  std::uint32_t within = 0;
};

struct Phrase {
  TermSet terms = 0;
  /// A longer phrase starts this way.
  bool goes_on = false;
};

struct TermHit {
  TermSet terms = 0;
  std::uint32_t position = 0;
};

/// "time/s out" is "time out" and "times out".
std::vector<std::string> spellings_of(std::string_view entry) {
  std::vector<std::string> phrases{""};
  for (const std::string_view word : split(entry, ' ')) {
    const std::vector<std::string_view> parts = split(word, '/');
    std::vector<std::string> longer;
    for (const std::string& phrase : phrases) {
      const std::string stem = phrase + " " + std::string{parts.front()};
      longer.push_back(stem);
      for (const std::string_view ending : std::span{parts}.subspan(1)) {
        longer.push_back(stem + std::string{ending});
      }
    }
    phrases = std::move(longer);
  }
  return phrases;
}

struct Lexicon {
  Lexicon() {
    const std::string_view file = "signs.json";
    const json::value data = parse_json(embedded_files().at(file), file);
    std::map<std::string_view, TermSet> bits;
    for (const auto& group : data.at("terms").as_object()) {
      if (bits.size() == kMaxSigns) throw std::logic_error{"too many groups of terms"};
      const TermSet bit = TermSet{1} << bits.size();
      bits[group.key()] = bit;
      for (const std::string_view entry : split(group.value().as_string(), ',')) {
        for (const std::string& phrase : spellings_of(trim(entry))) add_phrase(phrase, bit);
      }
    }
    named_test = bits.at("named_test");
    for (const json::value& entry : json_array(data, "signs")) add_sign(entry, bits);
    std::ranges::stable_sort(signs, std::greater{}, &Sign::weight);
  }

  void add_phrase(std::string_view phrase, TermSet bit) {
    std::vector<Word> words;
    read_words(phrase, kLongestPhrase, words);
    if (words.empty()) return;
    std::uint64_t hash = words.front().hash;
    for (const Word& word : std::span{words}.subspan(1)) {
      phrases[hash].goes_on = true;
      hash = extend_hash(hash, word.hash);
    }
    phrases[hash].terms |= bit;
  }

  void add_sign(const json::value& entry, const std::map<std::string_view, TermSet>& bits) {
    Sign sign{.says = json_text(entry, "says"),
              .weight = entry.at("weight").to_number<float>(),
              .within = static_cast<std::uint32_t>(json_integer(entry, "within").value_or(0))};
    for (const json::value& group : json_array(entry, "near")) {
      TermSet& terms = sign.groups.emplace_back();
      for (const std::string_view name : split(group.as_string(), '|')) terms |= bits.at(name);
    }
    if (signs.size() == kMaxSigns || sign.groups.size() > kMaxGroupsOfSign) {
      throw std::logic_error{"too many signs, or groups in one"};
    }
    leading_terms |= sign.groups.front();
    signs.push_back(std::move(sign));
  }

  boost::unordered_flat_map<std::uint64_t, Phrase> phrases;
  /// Strongest first.
  std::vector<Sign> signs;
  TermSet named_test = 0;
  /// Text with none of these has no sign.
  TermSet leading_terms = 0;
};

const Lexicon& lexicon() {
  static const Lexicon loaded;
  return loaded;
}

/// The terms of every phrase that starts at the first word.
TermSet terms_starting(std::span<const Word> words, const Lexicon& known) {
  if (words.front().names_test) return known.named_test;
  TermSet terms = 0;
  std::uint64_t hash = words.front().hash;
  for (std::size_t next = 1;; ++next) {
    const auto found = known.phrases.find(hash);
    if (found == known.phrases.end()) return terms;
    terms |= found->second.terms;
    if (!found->second.goes_on || next == words.size()) return terms;
    hash = extend_hash(hash, words[next].hash);
  }
}

bool shows_sign(std::span<const TermHit> hits, const Sign& sign) {
  // For each group, the first position that is too far from its latest hit.
  std::array<std::uint32_t, kMaxGroupsOfSign> lapses{};
  for (const TermHit& hit : hits) {
    bool all_near = true;
    for (std::size_t group = 0; group < sign.groups.size(); ++group) {
      if ((hit.terms & sign.groups[group]) != 0) lapses[group] = hit.position + sign.within + 1;
      all_near = all_near && hit.position < lapses[group];
    }
    if (all_near) return true;
  }
  return false;
}

}  // namespace

SignSet find_signs(std::span<const Word> words) {
  const Lexicon& known = lexicon();
  thread_local std::vector<TermHit> hits;
  hits.clear();
  TermSet present = 0;
  for (std::size_t index = 0; index < words.size(); ++index) {
    const TermSet terms = terms_starting(words.subspan(index), known);
    if (terms != 0) hits.push_back({terms, words[index].position});
    present |= terms;
  }
  if ((present & known.leading_terms) == 0) return 0;

  SignSet found = 0;
  for (std::size_t index = 0; index < known.signs.size(); ++index) {
    const Sign& sign = known.signs[index];
    const auto is_present = [&](TermSet group) { return (group & present) != 0; };
    if (is_present(sign.groups.front()) && std::ranges::all_of(sign.groups, is_present) &&
        shows_sign(hits, sign)) {
      found |= SignSet{1} << index;
    }
  }
  return found;
}

float weigh_signs(SignSet in_title, SignSet elsewhere) {
  float total = 0;
  float worth = 1;
  for (SignSet rest = in_title | elsewhere; rest != 0; rest &= rest - 1) {
    const auto index = static_cast<std::size_t>(std::countr_zero(rest));
    const bool titled = ((in_title >> index) & 1) != 0;
    const float weight = lexicon().signs[index].weight * (titled ? 1 : kWorthOutsideTitle);
    total += weight > 0 ? weight * worth : weight;
    worth *= kWorthOfNextSign;
  }
  return total;
}

std::vector<std::string> describe_signs(SignSet signs) {
  std::vector<std::string> sayings;
  for (; signs != 0; signs &= signs - 1) {
    const Sign& sign = lexicon().signs[static_cast<std::size_t>(std::countr_zero(signs))];
    if (sign.weight > 0 && !is_among(sign.says, sayings)) {
      sayings.push_back(sign.says);
    }
  }
  return sayings;
}

}  // namespace flaky::mining
