#include "mining/precedent.hpp"

#include <algorithm>
#include <cstdint>
#include <set>
#include <vector>

#include "mining/vectors.hpp"

namespace flaky::mining {
namespace {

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

}  // namespace

const Mined* find_precedent(std::span<const Mined> ranked, const TestNotes& notes,
                            std::string_view description) {
  const std::string_view cause = notes.diagnosis ? notes.diagnosis->cause : kUnknownCause;
  // Anybody can open a pull request that claims to be a fix.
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

}  // namespace flaky::mining
