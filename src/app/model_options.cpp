#include "app/model_options.hpp"

#include <filesystem>
#include <ostream>

#include "app/common_options.hpp"
#include "support/files.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace flaky::app {
namespace {

/// Code takes more tokens than prose, so this errs on the safe side for both.
constexpr std::size_t kBytesPerToken = 3;

std::string answer_cache_path(const Options& options, const Environment& environment) {
  if (!options.has("llm-cache") || options.text("llm-cache") == "none") return {};
  if (options.given("llm-cache")) return options.text("llm-cache");
  const std::string folder = user_cache_folder(environment);
  return folder.empty() ? folder : folder + "/answers.json";
}

}  // namespace

std::string user_cache_folder(const Environment& environment) {
  std::string folder = environment.get("XDG_CACHE_HOME");
  if (folder.empty() && !environment.get("HOME").empty()) {
    folder = environment.get("HOME") + "/.cache";
  }
  return folder.empty() ? folder : folder + "/flaky-detector";
}

OptionList model_options() {
  return {
      {"llm-model", "NAME", "", "Also ask this model. Without it, no model is called."},
      {"llm-base-url", "URL", "", "An OpenAI-compatible server; else OPENAI_BASE_URL or OpenAI."},
      {"llm-samples", "N", "3", "Answers to vote over."},
      {"llm-max-calls", "N", "100", "Most requests to the model in one run."},
      {"llm-context-tokens", "N", "3000", "Most code and text to send with one question."},
      {"llm-answer-tokens", "N", "4096", "Longest answer, reasoning included."},
      {"llm-timeout", "SECONDS", "120", "Longest wait for one answer."},
  };
}

OptionList model_command_options() {
  return concat({model_options(),
                 {{"llm-cache", "FILE", "",
                   "Where answers are remembered, or 'none'; else in ~/.cache/flaky-detector."},
                  {"llm-show-prompt", "", "false",
                   "Print each request as a line of JSON, and send nothing."}},
                 network_options()});
}

llm::EndpointSettings read_endpoint_settings(const Options& options,
                                             const Environment& environment) {
  const auto setting = [&](std::string_view option, std::string_view variable) {
    const std::string given = options.has(option) ? options.text(option) : "";
    return std::string{trim(given.empty() ? environment.get(variable) : given)};
  };
  const std::string base_url = setting("llm-base-url", "OPENAI_BASE_URL");
  return {.base_url = base_url.empty() ? "https://api.openai.com/v1" : base_url,
          .api_key = setting("llm-api-key", "OPENAI_API_KEY"),
          .max_calls = options.integer("llm-max-calls", 0),
          .timeout = std::chrono::seconds{options.integer("llm-timeout", 1, 86'400)}};
}

std::unique_ptr<ModelSession> ModelSession::open(const Options& options, const Context& context,
                                                 bool remember) {
  const bool showing = options.has("llm-show-prompt") && options.flag("llm-show-prompt");
  if (options.text("llm-model").empty() && !showing) return nullptr;
  return std::make_unique<ModelSession>(options, context, remember);
}

ModelSession::ModelSession(const Options& options, const Context& context, bool remember)
    : transport_{net::make_transport(context.environment,
                                     options.has("ca-file") ? options.text("ca-file") : "")},
      endpoint_{*transport_, read_endpoint_settings(options, context.environment)},
      chat_{endpoint_,
            {.model = options.text("llm-model"),
             .samples = options.integer("llm-samples", 1, 25),
             .answer_tokens = options.integer("llm-answer-tokens", 16)},
            remember ? &memory_ : nullptr},
      context_bytes_{kBytesPerToken *
                     static_cast<std::size_t>(options.integer("llm-context-tokens", 100))},
      only_showing_{options.has("llm-show-prompt") && options.flag("llm-show-prompt")},
      cache_file_{remember ? answer_cache_path(options, context.environment) : ""} {
  if (only_showing_) {
    chat_.only_show(
        [&out = context.out](const json::value& body) { out << json::serialize(body) << '\n'; });
  }
  if (std::error_code absent; !std::filesystem::exists(cache_file_, absent)) return;
  try {
    memory_ = llm::AnswerMemory{read_file(cache_file_), cache_file_};
  } catch (const Error& error) {
    log::warn(std::string{error.what()} + " It is left alone, and no answer is remembered.");
    cache_file_.clear();
  }
}

std::vector<std::string> ModelSession::finish() {
  std::vector<std::string> problems = chat_.problems();
  if (memory_.changed() && !cache_file_.empty()) {
    try {
      std::error_code reported_by_the_write;
      std::filesystem::create_directories(std::filesystem::path{cache_file_}.parent_path(),
                                          reported_by_the_write);
      write_file(cache_file_, memory_.stored());
    } catch (const Error& error) {
      problems.push_back("The model's answers were not saved: " + std::string{error.what()});
    }
  }
  for (const auto& problem : problems) log::warn(problem);
  return problems;
}

}  // namespace flaky::app
