#include "mining/embeddings.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <set>
#include <utility>

#include "crypto/sha256.hpp"
#include "mining/cache.hpp"
#include "support/progress.hpp"

namespace flaky::mining {
namespace {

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

}  // namespace

Embeddings::Embeddings(llm::Endpoint& endpoint, std::string model, std::string_view stored)
    : endpoint_{endpoint}, model_{std::move(model)} {
  while (stored.size() >= kRecordHeadBytes) {
    std::uint32_t length = 0;
    std::memcpy(&length, stored.substr(kDigestBytes).data(), sizeof length);
    const std::size_t bytes = length * sizeof(float);
    if (length == 0 || stored.size() - kRecordHeadBytes < bytes) break;
    std::vector<float>& vector = by_digest_[std::string{stored.substr(0, kDigestBytes)}];
    vector.resize(length);
    std::memcpy(vector.data(), stored.substr(kRecordHeadBytes).data(), bytes);
    stored.remove_prefix(kRecordHeadBytes + bytes);
  }
}

std::vector<std::vector<float>> Embeddings::of(const std::vector<std::string>& texts,
                                               const OnProgress& progress) {
  std::vector<std::string> digests;
  std::set<std::string_view> seen;
  std::vector<std::string_view> missing;
  for (const std::string& text : texts) {
    digests.push_back(sha256_bytes(text));
    if (!by_digest_.contains(digests.back()) && seen.insert(text).second) missing.push_back(text);
  }
  for (std::size_t done = 0; done < missing.size(); done += kTextsPerRequest) {
    progress(done, missing.size());
    fetch(std::span{missing}.subspan(done, std::min(kTextsPerRequest, missing.size() - done)));
  }
  std::vector<std::vector<float>> vectors;
  vectors.reserve(texts.size());
  for (const std::string& digest : digests) vectors.push_back(by_digest_.at(digest));
  return vectors;
}

void Embeddings::fetch(std::span<const std::string_view> texts) {
  const json::value reply = endpoint_.post(
      "/embeddings",
      json::object{{"model", model_}, {"input", json::array(texts.begin(), texts.end())}});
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
    by_digest_[sha256_bytes(texts[index])] = std::move(vectors[index]);
  }
  changed_ = true;
}

std::string Embeddings::stored() const {
  std::string bytes;
  for (const auto& [digest, vector] : by_digest_) {
    const auto length = static_cast<std::uint32_t>(vector.size());
    bytes += digest;
    bytes.append(reinterpret_cast<const char*>(&length), sizeof length);
    bytes.append(reinterpret_cast<const char*>(vector.data()), length * sizeof(float));
  }
  return bytes;
}

std::vector<std::vector<float>> embed_texts(const std::vector<std::string>& texts,
                                            net::Transport& transport,
                                            const EmbeddingSettings& settings) {
  llm::Endpoint endpoint{transport, settings.endpoint};
  Embeddings embeddings{endpoint, settings.model, read_cache(settings.cache_file)};
  const auto save = [&] {
    if (embeddings.changed()) write_cache(settings.cache_file, embeddings.stored());
  };
  Progress progress{"Embedding"};
  try {
    auto vectors = embeddings.of(
        texts, [&](std::size_t done, std::size_t total) { progress.show(done, total); });
    save();
    return vectors;
  } catch (const llm::ModelError& error) {
    save();
    throw Error{fmt::format("No embeddings, since {}. Try again, or leave out --embedding-model.",
                            error.what())};
  }
}

}  // namespace flaky::mining
