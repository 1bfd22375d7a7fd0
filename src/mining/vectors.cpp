#include "mining/vectors.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "support/error.hpp"

namespace flaky::mining {
namespace {

constexpr int kFeatureBits = 17;
constexpr std::size_t kBodyWordsInVector = 80;
/// Of a vector's squared length.
constexpr float kTitleShare = 0.7F;
constexpr std::uint64_t kAnyTestName = 2;

void scale_to_unit(std::vector<float>& vector) {
  const float length =
      std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0F));
  if (length == 0) return;
  for (float& value : vector) value /= length;
}

}  // namespace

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
    // What one report alone says cannot make it like another.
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

}  // namespace flaky::mining
