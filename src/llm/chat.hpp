#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "llm/endpoint.hpp"
#include "support/json.hpp"

namespace flaky::llm {

/// A cache of a model's answers, keyed by a digest of the question, so that each question is paid
/// for once and its answer is stable.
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
  /// The cache as JSON. If it is too large, the least recently used answers are left out.
  [[nodiscard]] std::string stored() const;

 private:
  /// By digest: `{"answer": ..., "used": session}`.
  json::object answers_;
  std::int64_t session_ = 1;
  bool changed_ = false;
};

struct ChatMessage {
  /// `system`, `user` or `assistant`.
  std::string role;
  std::string content;
};

/// A request for one JSON object.
struct Question {
  /// Sent as they are: pass users' text through `quoted_material`.
  std::vector<ChatMessage> messages;
  /// Each property's JSON Schema, in the order to be answered. All are required, and an answer's
  /// `type` and `enum` are checked.
  json::object properties;
  /// The answer's cache key; empty means the messages. Set it if they hold details that change from
  /// week to week and should not change the answer.
  std::string identity;
};

struct Vote {
  /// The first answer of the largest group.
  json::value answer;
  int agreeing = 0;
  /// The number of samples requested. An unusable sample agrees with nothing.
  int samples = 0;

  [[nodiscard]] bool has_majority() const { return 2 * agreeing > samples; }
};

struct ChatSettings {
  std::string model;
  int samples = 3;
  /// Includes reasoning tokens.
  int answer_tokens = 4096;
};

/// Asks a chat model structured questions. A model's errors are never thrown, but collected in
/// `problems`.
class Chat {
 public:
  /// Returns what is wrong with an answer, in words for the model; empty to accept it.
  using Review = std::function<std::string(const json::value& answer)>;

  /// Without `memory`, every question is asked afresh.
  Chat(Endpoint& endpoint, ChatSettings settings, AnswerMemory* memory);

  /// Samples several answers and groups those that agree on the property `ballot`.
  std::optional<Vote> vote(const Question& question, const std::string& ballot);
  /// Asks until `review` accepts, at most `attempts` times, passing on each objection.
  std::optional<json::value> ask(const Question& question, int attempts, const Review& review);

  /// From now on, hands each request's body to `show` and sends nothing.
  void only_show(std::function<void(const json::value& body)> show) { show_ = std::move(show); }
  /// Distinct, one sentence each.
  [[nodiscard]] std::vector<std::string> problems() const;

 private:
  enum class Format : std::uint8_t { schema, object, prose };
  struct Sample {
    std::string content;
    json::value answer;
    /// Why `answer` is unusable; empty when it is not.
    std::string fault;
  };

  [[nodiscard]] json::value request_body(const Question& question) const;
  [[nodiscard]] std::string memory_key(const Question& question, int samples) const;
  /// Empty where the server gave no completion.
  std::optional<Sample> sample(const Question& question);
  /// Drops or replaces the parameter that the server rejected. Returns false if there is none.
  bool drop_rejected_parameter(const ModelError& error);
  void note(std::string problem);

  Endpoint& endpoint_;
  ChatSettings settings_;
  AnswerMemory* memory_;
  std::function<void(const json::value&)> show_;
  std::vector<std::string> problems_;
  bool send_temperature_ = true;
  bool new_token_limit_ = false;
  Format format_ = Format::schema;
};

/// Users' text for a prompt: cleaned, with secrets masked, between tags that it cannot close.
std::string quoted_material(std::string_view tag, std::string_view text);

struct SessionSettings {
  EndpointSettings endpoint;
  ChatSettings chat;
  /// The most code and text to send with one question.
  int context_tokens = 3000;
  /// When off, every question is asked afresh.
  bool remember = true;
  /// Where answers are kept between runs; empty for nowhere.
  std::string memory_file;
  /// When set, each request is written there as a line of JSON, and none is sent.
  std::ostream* show_requests = nullptr;
};

/// A chat model, with what it needs to be called.
class Session {
 public:
  /// Reads `memory_file`. A damaged file gives a warning, and is not overwritten.
  Session(std::unique_ptr<net::Transport> transport, const SessionSettings& settings);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  Chat& chat() { return chat_; }
  Endpoint& endpoint() { return endpoint_; }
  AnswerMemory& memory() { return memory_; }
  /// How much code or text a question may carry.
  [[nodiscard]] std::size_t context_bytes() const { return context_bytes_; }
  /// Requests are shown instead of sent, so the command prints nothing else.
  [[nodiscard]] bool only_showing() const { return only_showing_; }

  /// Saves the answers and logs what went wrong as warnings, which it also returns.
  std::vector<std::string> finish();

 private:
  std::unique_ptr<net::Transport> transport_;
  Endpoint endpoint_;
  AnswerMemory memory_;
  Chat chat_;
  std::size_t context_bytes_;
  bool only_showing_;
  std::string memory_file_;
};

}  // namespace flaky::llm
