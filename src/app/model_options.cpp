#include "app/model_options.hpp"

#include "app/common_options.hpp"
#include "support/text.hpp"

namespace flaky::app {
namespace {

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
  const llm::SessionSettings settings{
      .endpoint = read_endpoint_settings(options, context.environment),
      .chat = {.model = options.text("llm-model"),
               .samples = options.integer("llm-samples", 1, 25),
               .answer_tokens = options.integer("llm-answer-tokens", 16)},
      .context_tokens = options.integer("llm-context-tokens", 100),
      .remember = remember,
      .memory_file = answer_cache_path(options, context.environment),
      .show_requests = showing ? &context.out : nullptr};
  const std::string ca_file = options.has("ca-file") ? options.text("ca-file") : "";
  return std::make_unique<ModelSession>(net::make_transport(context.environment, ca_file),
                                        settings);
}

}  // namespace flaky::app
