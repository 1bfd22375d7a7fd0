#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "llm/endpoint.hpp"
#include "support/filesystem.hpp"

namespace flaky::mining {

struct Word {
  /// The hash of the word in lower case. All whole numbers share one.
  std::uint64_t hash = 0;
  /// The hash of the first few letters, so that "stabilize" matches "stabilising".
  std::uint64_t stem = 0;
  /// The word's index, with an extra gap after each sentence or paragraph.
  std::uint32_t position = 0;
  /// Shaped like `TestLogin`, `test_login` or `LoginTest`.
  bool names_test = false;
};

/// Fills `words` with the first `limit` words of some Markdown, skipping the comments and
/// checkboxes that templates leave. An ideograph or a kana counts as a word.
void read_words(std::string_view text, std::size_t limit, std::vector<Word>& words);

/// Markdown without its HTML comments.
std::string prose_of(std::string_view markdown);

bool is_test_name(std::string_view identifier);

/// The hash of `phrase` followed by the word `next`.
inline std::uint64_t extend_hash(std::uint64_t phrase, std::uint64_t next) {
  return ((phrase ^ (phrase >> 29)) * 0x9E3779B97F4A7C15U) + next;
}

/// Reports as unit vectors, so that a dot product is a cosine similarity.
class Vectors {
 public:
  virtual ~Vectors() = default;
  [[nodiscard]] virtual std::size_t dimensions() const = 0;
  [[nodiscard]] virtual float dot(std::size_t row, std::span<const float> direction) const = 0;
  virtual void add_to(std::span<float> direction, std::size_t row, float amount) const = 0;
};

/// TF-IDF over hashed stems and pairs of stems.
class LexicalVectors final : public Vectors {
 public:
  LexicalVectors();
  void add_row(std::span<const Word> title, std::span<const Word> body);
  /// Call it once, after the last row.
  void weigh_by_rarity();

  [[nodiscard]] std::size_t dimensions() const override { return rarity_.size(); }
  [[nodiscard]] float dot(std::size_t row, std::span<const float> direction) const override;
  void add_to(std::span<float> direction, std::size_t row, float amount) const override;

 private:
  struct Row {
    std::size_t start = 0;
    std::size_t body_start = 0;
    std::size_t end = 0;
    /// The title and the body are scaled separately, so that a long body cannot outweigh the title.
    float title_scale = 0;
    float body_scale = 0;
  };
  struct Usage {
    std::uint32_t rows = 0;
    std::uint32_t last_row = 0;
  };

  void add_feature(std::uint64_t hash);
  [[nodiscard]] float length_of(std::size_t start, std::size_t end) const;

  std::vector<Row> rows_;
  std::vector<std::uint32_t> features_;
  std::vector<Usage> usage_;
  std::vector<float> rarity_;
};

/// A model's embeddings, centred on their mean: some models give any two texts a cosine above 0.7.
class EmbeddedVectors final : public Vectors {
 public:
  /// The mean is taken over the first `typical_rows`. Throws an `Error` if lengths differ.
  EmbeddedVectors(std::vector<std::vector<float>> rows, std::size_t typical_rows);

  [[nodiscard]] std::size_t dimensions() const override { return rows_.front().size(); }
  [[nodiscard]] float dot(std::size_t row, std::span<const float> direction) const override;
  void add_to(std::span<float> direction, std::size_t row, float amount) const override;

 private:
  std::vector<std::vector<float>> rows_;
};

struct EmbeddingSettings {
  llm::EndpointSettings endpoint;
  std::string model;
  /// May be empty.
  fs::path cache_file;
};

/// One vector for each text. Whatever was fetched is cached, even if a later request throws an
/// `Error`.
std::vector<std::vector<float>> embed_texts(const std::vector<std::string>& texts,
                                            net::Transport& transport,
                                            const EmbeddingSettings& settings);

}  // namespace flaky::mining
