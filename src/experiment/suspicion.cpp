#include "experiment/suspicion.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "support/text.hpp"

namespace flaky::experiment {
namespace {

std::set<std::string> words_in(std::string_view text) {
  static const RE2 word{"([A-Z]?[a-z]{3,}|[A-Z]{3,})"};
  std::set<std::string> words;
  re2::StringPiece rest{text};
  for (std::string found; RE2::FindAndConsume(&rest, word, &found);) words.insert(lowercase(found));
  return words;
}

}  // namespace

std::vector<std::size_t> rank_by_shared_words(std::string_view victim,
                                              const std::vector<std::string>& candidates) {
  const std::set<std::string> wanted = words_in(victim);
  std::map<std::string, std::vector<std::size_t>> holders;
  for (std::size_t at = 0; at < candidates.size(); ++at) {
    for (const std::string& word : words_in(candidates[at])) {
      if (wanted.contains(word)) holders[word].push_back(at);
    }
  }
  std::vector<double> scores(candidates.size());
  for (const auto& [word, places] : holders) {
    const double rarity =
        std::log(static_cast<double>(candidates.size()) / static_cast<double>(places.size()));
    for (const std::size_t at : places) scores[at] += rarity;
  }
  std::vector<std::size_t> ranked(candidates.size());
  std::iota(ranked.rbegin(), ranked.rend(), std::size_t{0});
  std::ranges::stable_sort(ranked, std::greater{}, [&](std::size_t at) { return scores[at]; });
  return ranked;
}

}  // namespace flaky::experiment
