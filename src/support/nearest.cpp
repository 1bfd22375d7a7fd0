#include "support/nearest.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include "support/text.hpp"

namespace flaky {
namespace {

std::string without_case_or_separators(std::string_view word) {
  constexpr std::size_t kLongestCompared = 100;
  std::string plain = lowercase(word.substr(0, kLongestCompared));
  std::erase_if(plain, [](char c) { return c == '-' || c == '_' || c == ' '; });
  return plain;
}

/// Characters to insert or delete, so that a swap of two costs no more than a wrong one.
std::size_t edits_between(std::string_view left, std::string_view right) {
  std::vector<std::size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (const char letter : left) {
    std::size_t diagonal = row[0]++;
    for (std::size_t at = 1; at < row.size(); ++at) {
      const std::size_t edits =
          letter == right[at - 1] ? diagonal : std::min(row[at], row[at - 1]) + 1;
      diagonal = std::exchange(row[at], edits);
    }
  }
  return row.back();
}

}  // namespace

std::string nearest_word(std::string_view typed, const std::vector<std::string>& words) {
  const std::string plain = without_case_or_separators(typed);
  return std::ranges::min(words, {}, [&](const std::string& word) {
    const std::string other = without_case_or_separators(word);
    const std::size_t edits = edits_between(plain, other);
    const bool is_slip = edits <= 2;
    const bool is_shortened = plain.size() > 2 && contains(other, plain);
    return std::tuple{
        !is_slip, !is_slip && !is_shortened,
        static_cast<double>(edits) / static_cast<double>(plain.size() + other.size())};
  });
}

}  // namespace flaky
