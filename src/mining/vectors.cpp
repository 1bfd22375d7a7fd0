#include "mining/vectors.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "crypto/crypto.hpp"
#include "mining/cache.hpp"
#include "support/progress.hpp"
#include "support/ranges.hpp"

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

  /// A single line break only wraps a sentence; an empty line or a bullet starts a new paragraph.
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

constexpr int kFeatureBits = 17;
constexpr std::size_t kBodyWordsInVector = 80;
/// The title's share of a vector's squared length.
constexpr float kTitleShare = 0.7F;
constexpr std::uint64_t kAnyTestName = 2;

void scale_to_unit(std::vector<float>& vector) {
  const float length =
      std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0F));
  if (length == 0) return;
  for (float& value : vector) value /= length;
}

/// The most that some local servers take by default.
constexpr std::size_t kTextsPerRequest = 32;
constexpr std::size_t kDigestBytes = 32;
constexpr std::size_t kRecordHeadBytes = kDigestBytes + sizeof(std::uint32_t);

[[noreturn]] void refuse_embeddings() {
  throw llm::ModelError{
      "the server did not answer /embeddings with one vector of numbers for each text; check that "
      "--embedding-model names an embedding model"};
}

std::vector<float> vector_in(const json::value& item) {
  std::vector<float> vector;
  for (const json::value& number : json_array(item, "embedding")) {
    if (!number.is_number()) refuse_embeddings();
    vector.push_back(number.to_number<float>());
    if (!std::isfinite(vector.back() * vector.back())) refuse_embeddings();
  }
  return vector;
}

/// By the SHA-256 of each text.
using Embeddings = std::map<std::string, std::vector<float>>;

/// For each text its digest, the vector's length and the vector, in this machine's byte order.
std::string encode_embeddings(const Embeddings& embeddings) {
  std::string bytes;
  for (const auto& [digest, vector] : embeddings) {
    const auto length = static_cast<std::uint32_t>(vector.size());
    bytes += digest;
    bytes.append(reinterpret_cast<const char*>(&length), sizeof length);
    bytes.append(reinterpret_cast<const char*>(vector.data()), length * sizeof(float));
  }
  return bytes;
}

/// Ignores a truncated last record.
Embeddings decode_embeddings(std::string_view stored) {
  Embeddings embeddings;
  while (stored.size() >= kRecordHeadBytes) {
    std::uint32_t length = 0;
    std::memcpy(&length, stored.substr(kDigestBytes).data(), sizeof length);
    const std::size_t bytes = length * sizeof(float);
    if (length == 0 || stored.size() - kRecordHeadBytes < bytes) break;
    std::vector<float>& vector = embeddings[std::string{stored.substr(0, kDigestBytes)}];
    vector.resize(length);
    std::memcpy(vector.data(), stored.substr(kRecordHeadBytes).data(), bytes);
    stored.remove_prefix(kRecordHeadBytes + bytes);
  }
  return embeddings;
}

void fetch_embeddings(std::span<const std::string_view> texts, llm::Endpoint& endpoint,
                      const std::string& model, Embeddings& embeddings) {
  const json::value reply = endpoint.post(
      "/embeddings",
      json::object{{"model", model}, {"input", json::array(texts.begin(), texts.end())}});
  std::vector<std::vector<float>> vectors(texts.size());
  std::int64_t position = 0;
  for (const json::value& item : json_array(reply, "data")) {
    const auto index = static_cast<std::size_t>(json_integer(item, "index").value_or(position++));
    if (index >= vectors.size()) refuse_embeddings();
    vectors[index] = vector_in(item);
  }
  const auto is_odd = [&](const auto& vector) { return vector.size() != vectors.front().size(); };
  if (vectors.front().empty() || std::ranges::any_of(vectors, is_odd)) refuse_embeddings();
  for (std::size_t index = 0; index < texts.size(); ++index) {
    embeddings[sha256_bytes(texts[index])] = std::move(vectors[index]);
  }
}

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

LexicalVectors::LexicalVectors() : usage_(std::size_t{1} << kFeatureBits) {}

void LexicalVectors::add_feature(std::uint64_t hash) {
  const auto feature =
      static_cast<std::uint32_t>((hash * 0x9E3779B97F4A7C15U) >> (64 - kFeatureBits));
  const auto row = static_cast<std::uint32_t>(rows_.size() + 1);
  Usage& usage = usage_[feature];
  if (usage.last_row == row) return;
  usage = {usage.rows + 1, row};
  features_.push_back(feature);
}

void LexicalVectors::add_row(std::span<const Word> title, std::span<const Word> body) {
  Row row{.start = features_.size()};
  std::uint64_t previous = 0;
  for (const Word& word : title) {
    const std::uint64_t kind = word.names_test ? kAnyTestName : word.stem;
    add_feature(word.stem);
    if (word.names_test) add_feature(kind);
    if (previous != 0) add_feature(extend_hash(previous, kind));
    previous = kind;
  }
  row.body_start = features_.size();
  for (const Word& word : body.first(std::min(body.size(), kBodyWordsInVector))) {
    add_feature(word.stem);
  }
  row.end = features_.size();
  rows_.push_back(row);
}

float LexicalVectors::length_of(std::size_t start, std::size_t end) const {
  float squares = 0;
  for (std::size_t at = start; at < end; ++at) {
    squares += rarity_[features_[at]] * rarity_[features_[at]];
  }
  return std::sqrt(squares);
}

void LexicalVectors::weigh_by_rarity() {
  rarity_.assign(usage_.size(), 0);
  const auto rows = static_cast<float>(rows_.size());
  for (std::size_t feature = 0; feature < usage_.size(); ++feature) {
    // A feature in only one report cannot make two reports similar.
    const auto users = static_cast<float>(usage_[feature].rows);
    if (users > 1) rarity_[feature] = 1 + std::log(rows / users);
  }
  for (Row& row : rows_) {
    const float title = length_of(row.start, row.body_start);
    const float body = length_of(row.body_start, row.end);
    if (title > 0) row.title_scale = std::sqrt(body > 0 ? kTitleShare : 1) / title;
    if (body > 0) row.body_scale = std::sqrt(title > 0 ? 1 - kTitleShare : 1) / body;
  }
}

float LexicalVectors::dot(std::size_t row, std::span<const float> direction) const {
  const auto sum = [&](std::size_t start, std::size_t end) {
    float total = 0;
    for (std::size_t at = start; at < end; ++at) {
      total += direction[features_[at]] * rarity_[features_[at]];
    }
    return total;
  };
  const Row& parts = rows_[row];
  return (parts.title_scale * sum(parts.start, parts.body_start)) +
         (parts.body_scale * sum(parts.body_start, parts.end));
}

void LexicalVectors::add_to(std::span<float> direction, std::size_t row, float amount) const {
  const Row& parts = rows_[row];
  for (std::size_t at = parts.start; at < parts.end; ++at) {
    const float scale = at < parts.body_start ? parts.title_scale : parts.body_scale;
    direction[features_[at]] += amount * scale * rarity_[features_[at]];
  }
}

EmbeddedVectors::EmbeddedVectors(std::vector<std::vector<float>> rows, std::size_t typical_rows)
    : rows_{std::move(rows)} {
  std::vector<float> centre(rows_.front().size());
  for (std::vector<float>& row : rows_) {
    if (row.size() != centre.size()) {
      throw Error{"the embeddings differ in length; if the model has changed, empty the cache"};
    }
    scale_to_unit(row);
  }
  for (std::size_t row = 0; row < typical_rows; ++row) {
    add_to(centre, row, 1 / static_cast<float>(typical_rows));
  }
  for (std::vector<float>& row : rows_) {
    std::ranges::transform(row, centre, row.begin(), std::minus{});
    scale_to_unit(row);
  }
}

float EmbeddedVectors::dot(std::size_t row, std::span<const float> direction) const {
  return std::inner_product(direction.begin(), direction.end(), rows_[row].begin(), 0.0F);
}

void EmbeddedVectors::add_to(std::span<float> direction, std::size_t row, float amount) const {
  const std::vector<float>& values = rows_[row];
  for (std::size_t at = 0; at < values.size(); ++at) direction[at] += amount * values[at];
}

std::vector<std::vector<float>> embed_texts(const std::vector<std::string>& texts,
                                            net::Transport& transport,
                                            const EmbeddingSettings& settings) {
  llm::Endpoint endpoint{transport, settings.endpoint};
  Embeddings known = decode_embeddings(read_cache(settings.cache_file));
  std::set<std::string_view> seen;
  std::vector<std::string_view> missing;
  for (const std::string& text : texts) {
    if (!known.contains(sha256_bytes(text)) && seen.insert(text).second) missing.push_back(text);
  }
  const std::size_t cached = known.size();
  const auto save = [&] {
    if (known.size() > cached) write_cache(settings.cache_file, encode_embeddings(known));
  };
  Progress progress{"Embedding"};
  try {
    for (std::size_t done = 0; done < missing.size(); done += kTextsPerRequest) {
      progress.show(done, missing.size());
      const std::size_t count = std::min(kTextsPerRequest, missing.size() - done);
      fetch_embeddings(std::span{missing}.subspan(done, count), endpoint, settings.model, known);
    }
  } catch (const llm::ModelError& error) {
    save();
    throw Error{fmt::format("No embeddings, since {}. Try again, or leave out --embedding-model.",
                            error.what())};
  }
  save();
  return transformed(texts, [&](const std::string& text) { return known.at(sha256_bytes(text)); });
}

}  // namespace flaky::mining
