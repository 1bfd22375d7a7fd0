#include "mining/words.hpp"

#include <algorithm>
#include <array>

namespace flaky::mining {
namespace {

constexpr std::size_t kStemLetters = 6;
constexpr std::uint32_t kSentenceLeap = 3;
constexpr std::uint32_t kParagraphLeap = 6;
constexpr std::uint64_t kFnvBasis = 0xCBF29CE484222325U;
constexpr std::uint64_t kFnvPrime = 0x100000001B3U;
constexpr std::uint64_t kAnyWholeNumber = 1;
/// UTF-8 lead bytes: general punctuation and symbols, then the scripts written without spaces.
constexpr unsigned char kSymbolLead = 0xE2;
constexpr unsigned char kLastIdeographLead = 0xE9;

/// A byte in lower case where it can be part of a word, and otherwise 0.
constexpr std::array<unsigned char, 256> kFolded = [] {
  std::array<unsigned char, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    const bool kept = (byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9') || byte == '_' ||
                      (byte >= 0x80 && byte < kSymbolLead) ||
                      (byte > kLastIdeographLead && byte < 0xEF);
    if (kept) table[byte] = static_cast<unsigned char>(byte);
    if (byte >= 'A' && byte <= 'Z') table[byte] = static_cast<unsigned char>(byte - 'A' + 'a');
  }
  return table;
}();

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_capital(char letter) { return letter >= 'A' && letter <= 'Z'; }

class WordReader {
 public:
  WordReader(std::string_view text, std::vector<Word>& words) : text_{text}, words_{words} {}

  void read(std::size_t limit) {
    start_line();
    while (at_ < text_.size() && words_.size() < limit) {
      if (folded(at_) != 0) {
        read_word();
      } else if (text_[at_] == ' ') {
        ++at_;
      } else {
        read_mark();
      }
    }
  }

 private:
  [[nodiscard]] unsigned char folded(std::size_t index) const {
    return kFolded[static_cast<unsigned char>(text_[index])];
  }
  [[nodiscard]] char peek(std::size_t index) const {
    return index < text_.size() ? text_[index] : '\n';
  }

  void read_word() {
    const std::size_t start = at_;
    std::size_t end = start;
    Word word{.hash = kFnvBasis, .position = position_++};
    const auto take_up_to = [&](std::size_t stop) {
      for (; end < stop && folded(end) != 0; ++end) {
        word.hash = (word.hash ^ folded(end)) * kFnvPrime;
      }
    };
    take_up_to(std::min(text_.size(), start + kStemLetters));
    word.stem = word.hash;
    take_up_to(text_.size());
    at_ = end;

    const std::string_view spelling = text_.substr(start, end - start);
    if (is_digit(spelling.front())) {
      if (is_count(start, spelling)) word.hash = kAnyWholeNumber;
      word.stem = kAnyWholeNumber;
    } else if (spelling.size() > kStemLetters && is_test_name(spelling)) {
      word.names_test = true;
      word.stem = word.hash;
    }
    words_.push_back(word);
  }

  /// "3" in "3 runs", but not in "#3" or "1.3".
  [[nodiscard]] bool is_count(std::size_t start, std::string_view spelling) const {
    if (start > 0 && (text_[start - 1] == '#' || text_[start - 1] == '.')) return false;
    if (peek(at_) == '.' && is_digit(peek(at_ + 1))) return false;
    return std::ranges::all_of(spelling, is_digit);
  }

  void read_mark() {
    const auto lead = static_cast<unsigned char>(text_[at_]);
    if (lead == '\n') {
      ++at_;
      start_line();
    } else if (lead == '<' && text_.substr(at_).starts_with("<!--")) {
      at_ = std::min(text_.find("-->", at_), text_.size());
    } else if (lead == '%') {
      read_symbol(1);
    } else if (lead > kSymbolLead && lead <= kLastIdeographLead) {
      read_symbol(3);
    } else if (lead >= kSymbolLead) {
      at_ += lead >= 0xF0 ? 4 : 3;
    } else {
      ++at_;
      const bool stop = lead == '.' || lead == '?' || lead == '!';
      if (stop && static_cast<unsigned char>(peek(at_)) <= ' ') position_ += kSentenceLeap;
    }
  }

  void read_symbol(std::size_t bytes) {
    std::uint64_t hash = kFnvBasis;
    for (const char byte : text_.substr(at_, bytes)) {
      hash = (hash ^ static_cast<unsigned char>(byte)) * kFnvPrime;
    }
    words_.push_back({.hash = hash, .stem = hash, .position = position_++});
    at_ += bytes;
  }

  /// A single line break only wraps a sentence; an empty line or a bullet starts a new thought.
  void start_line() {
    while (peek(at_) == ' ' || peek(at_) == '\r') ++at_;
    const char first = peek(at_);
    if (first != '\n' && first != '-' && first != '*') return;
    position_ += kParagraphLeap;
    if (first != '\n' && peek(at_ + 2) == '[' && peek(at_ + 4) == ']') {
      at_ = std::min(text_.find('\n', at_), text_.size());
    }
  }

  std::string_view text_;
  std::vector<Word>& words_;
  std::size_t at_ = 0;
  std::uint32_t position_ = 0;
};

}  // namespace

void read_words(std::string_view text, std::size_t limit, std::vector<Word>& words) {
  words.clear();
  WordReader{text, words}.read(limit);
}

std::string prose_of(std::string_view markdown) {
  std::string prose;
  while (true) {
    const std::size_t start = markdown.find("<!--");
    prose += markdown.substr(0, start);
    const std::size_t end = markdown.find("-->", start);
    if (end == std::string_view::npos) return prose;
    markdown.remove_prefix(end + 3);
  }
}

bool is_test_name(std::string_view identifier) {
  constexpr std::size_t kPrefix = 4;
  if (identifier.size() <= kPrefix + 2) return false;
  if (identifier.starts_with("test") || identifier.starts_with("Test")) {
    const std::string_view rest = identifier.substr(kPrefix);
    const bool api = rest == "Case" || rest == "Suite" || rest == "Kit" || rest == "Flight";
    return !api && (rest.front() == '_' || is_capital(rest.front()));
  }
  if (identifier.ends_with("IT")) return !is_capital(identifier[identifier.size() - 3]);
  return identifier.ends_with("Test") || identifier.ends_with("Tests") ||
         identifier.ends_with("_test") || identifier.ends_with("_spec");
}

}  // namespace flaky::mining
