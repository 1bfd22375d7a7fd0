#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace flaky::mining {

struct Word {
  /// Of the word in lower case. All whole numbers share one.
  std::uint64_t hash = 0;
  /// Of its first few letters, so that "stabilize" meets "stabilising".
  std::uint64_t stem = 0;
  /// Counts words, and leaps at the end of a sentence or paragraph.
  std::uint32_t position = 0;
  /// Shaped like `TestLogin`, `test_login` or `LoginTest`.
  bool names_test = false;
};

/// Replaces `words` by the first `limit` words of some Markdown, less the comments and tick boxes
/// that templates leave in it. An ideograph or a kana counts as a word.
void read_words(std::string_view text, std::size_t limit, std::vector<Word>& words);

/// Markdown less its HTML comments.
std::string prose_of(std::string_view markdown);

bool is_test_name(std::string_view identifier);

/// The hash of a phrase that goes on with `next`.
inline std::uint64_t extend_hash(std::uint64_t phrase, std::uint64_t next) {
  return ((phrase ^ (phrase >> 29)) * 0x9E3779B97F4A7C15U) + next;
}

}  // namespace flaky::mining
