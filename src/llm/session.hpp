#pragma once

#include <cstddef>
#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include "llm/chat.hpp"

namespace flaky::llm {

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
  /// Reads `memory_file`. A damaged one is warned of and left alone.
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
