#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "app/command.hpp"
#include "llm/chat.hpp"

namespace flaky::app {

/// Empty where the user has no home.
std::string user_cache_folder(const Environment& environment);

/// The `llm-*` settings that the command line and the Action share.
OptionList model_options();
/// Those, with `--llm-cache`, `--llm-show-prompt` and `--ca-file`.
OptionList model_command_options();

/// The server's address, key and limits, from the options or `OPENAI_*`.
llm::EndpointSettings read_endpoint_settings(const Options& options,
                                             const Environment& environment);

/// The chat model that the user asked for, with what it needs to be called.
class ModelSession {
 public:
  /// Null unless `llm-model` is set. With `remember` off, every question is asked afresh.
  static std::unique_ptr<ModelSession> open(const Options& options, const Context& context,
                                            bool remember = true);
  ModelSession(const Options& options, const Context& context, bool remember);

  llm::Chat& chat() { return chat_; }
  llm::Endpoint& endpoint() { return endpoint_; }
  llm::AnswerMemory& memory() { return memory_; }
  /// How much code or text a question may carry.
  [[nodiscard]] std::size_t context_bytes() const { return context_bytes_; }
  /// Requests go to standard output instead of the server, so the command prints nothing else.
  [[nodiscard]] bool only_showing() const { return only_showing_; }

  /// Saves `--llm-cache` and logs what went wrong as warnings, which it also returns.
  std::vector<std::string> finish();

 private:
  std::unique_ptr<net::Transport> transport_;
  llm::Endpoint endpoint_;
  llm::AnswerMemory memory_;
  llm::Chat chat_;
  std::size_t context_bytes_;
  bool only_showing_;
  std::string cache_file_;
};

}  // namespace flaky::app
