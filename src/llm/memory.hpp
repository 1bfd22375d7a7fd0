#pragma once

#include <string>
#include <string_view>

#include "support/json.hpp"

namespace flaky::llm {

/// A model's answers, each under a digest of what was asked, so that a question is paid for once
/// and keeps its answer.
class AnswerMemory {
 public:
  AnswerMemory() = default;
  /// Reads what `stored` wrote. Throws an `Error` that names `source`.
  AnswerMemory(std::string_view text, std::string_view source);

  /// Null where the question is new.
  const json::value* recall(std::string_view question);
  void remember(std::string_view question, json::value answer);

  [[nodiscard]] bool empty() const { return answers_.empty(); }
  /// Whether anything was added since it was read.
  [[nodiscard]] bool changed() const { return changed_; }
  /// JSON. Where there are too many, the answers that went unused for longest are left out.
  [[nodiscard]] std::string stored() const;

 private:
  /// By digest: `{"answer": ..., "used": session}`.
  json::object answers_;
  std::int64_t session_ = 1;
  bool changed_ = false;
};

}  // namespace flaky::llm
