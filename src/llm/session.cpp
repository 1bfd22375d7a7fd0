#include "llm/session.hpp"

#include <filesystem>
#include <ostream>
#include <utility>

#include "support/files.hpp"
#include "support/log.hpp"

namespace flaky::llm {
namespace {

/// Code takes more tokens than prose, so this errs on the safe side for both.
constexpr std::size_t kBytesPerToken = 3;

}  // namespace

Session::Session(std::unique_ptr<net::Transport> transport, const SessionSettings& settings)
    : transport_{std::move(transport)},
      endpoint_{*transport_, settings.endpoint},
      chat_{endpoint_, settings.chat, settings.remember ? &memory_ : nullptr},
      context_bytes_{kBytesPerToken * static_cast<std::size_t>(settings.context_tokens)},
      only_showing_{settings.show_requests != nullptr},
      memory_file_{settings.remember ? settings.memory_file : ""} {
  if (only_showing_) {
    chat_.only_show([out = settings.show_requests](const json::value& body) {
      *out << json::serialize(body) << '\n';
    });
  }
  if (std::error_code absent; !std::filesystem::exists(memory_file_, absent)) return;
  try {
    memory_ = AnswerMemory{read_file(memory_file_), memory_file_};
  } catch (const Error& error) {
    log::warn(std::string{error.what()} + " It is left alone, and no answer is remembered.");
    memory_file_.clear();
  }
}

std::vector<std::string> Session::finish() {
  std::vector<std::string> problems = chat_.problems();
  if (memory_.changed() && !memory_file_.empty()) {
    try {
      std::error_code reported_by_the_write;
      std::filesystem::create_directories(std::filesystem::path{memory_file_}.parent_path(),
                                          reported_by_the_write);
      write_file(memory_file_, memory_.stored());
    } catch (const Error& error) {
      problems.push_back("The model's answers were not saved: " + std::string{error.what()});
    }
  }
  for (const auto& problem : problems) log::warn(problem);
  return problems;
}

}  // namespace flaky::llm
