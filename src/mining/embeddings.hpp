#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "llm/endpoint.hpp"

namespace flaky::mining {

/// One model's embeddings. Each text is asked for once, in a batch with others.
class Embeddings {
 public:
  using OnProgress = std::function<void(std::size_t done, std::size_t total)>;

  /// `stored` is what an earlier `stored()` gave, or empty. A damaged end is dropped.
  Embeddings(llm::Endpoint& endpoint, std::string model, std::string_view stored);

  /// Throws a `ModelError`, and keeps the batches that came before it.
  std::vector<std::vector<float>> of(const std::vector<std::string>& texts,
                                     const OnProgress& progress);

  [[nodiscard]] bool changed() const { return changed_; }
  /// For each text its SHA-256, the vector's length and the vector, in this machine's byte order.
  [[nodiscard]] std::string stored() const;

 private:
  void fetch(std::span<const std::string_view> texts);

  llm::Endpoint& endpoint_;
  std::string model_;
  std::map<std::string, std::vector<float>> by_digest_;
  bool changed_ = false;
};

struct EmbeddingSettings {
  llm::EndpointSettings endpoint;
  std::string model;
  /// May be empty.
  std::filesystem::path cache_file;
};

/// One vector for each text. What was fetched is cached, even where the rest throws an `Error`.
std::vector<std::vector<float>> embed_texts(const std::vector<std::string>& texts,
                                            net::Transport& transport,
                                            const EmbeddingSettings& settings);

}  // namespace flaky::mining
