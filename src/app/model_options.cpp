#include "app/model_options.hpp"

#include "app/common_options.hpp"
#include "app/option_keys.hpp"
#include "net/url.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace flaky::app {
namespace {

std::string answer_cache_path(const Options& options, const Environment& environment) {
  if (!options.has(opt::kLlmCache) || options[opt::kLlmCache] == "none") return {};
  if (options.given(opt::kLlmCache)) return options[opt::kLlmCache];
  const std::string folder = user_cache_folder(environment);
  return folder.empty() ? folder : folder + "/answers.json";
}

/// The Actions runner gives this home to whatever it starts in a container.
std::string loopback_advice(const std::string& url, const Environment& environment) {
  try {
    if (environment.get("HOME") != "/github/home" || !net::parse_url(url).loopback()) return {};
  } catch (const Error&) {
    return {};
  }
  return "This step runs in a container, whose loopback is its own. For a model on the runner, use "
         "the run action outside any container.";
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
      {opt::kLlmModel, "NAME", "", "Also ask this model. Without it, no model is called."},
      {opt::kLlmBaseUrl, "URL", "", "An OpenAI-compatible server; else OPENAI_BASE_URL or OpenAI."},
      {opt::kLlmSamples, "N", "3", "Answers to vote over."},
      {opt::kLlmMaxCalls, "N", "100", "Most requests to the model in one run."},
      {opt::kLlmContextTokens, "N", "3000", "Most code and text to send with one question."},
      {opt::kLlmAnswerTokens, "N", "4096", "Longest answer, reasoning included."},
      {opt::kLlmTimeout, "SECONDS", "120", "Longest wait for one answer."},
  };
}

OptionList model_command_options() {
  return concat({model_options(),
                 {{opt::kLlmCache, "FILE", "",
                   "Where answers are remembered, or 'none'; else in ~/.cache/flaky-detector."},
                  {opt::kLlmShowPrompt, "", "false",
                   "Print each request as a line of JSON, and send nothing."}},
                 network_options()});
}

llm::EndpointSettings read_endpoint_settings(const Options& options,
                                             const Environment& environment) {
  const auto setting = [&](const opt::Text& option, std::string_view variable) {
    const std::string given = options.has(option) ? options[option] : "";
    return std::string{trim(given.empty() ? environment.get(variable) : given)};
  };
  const bool is_the_files = options.from_file(opt::kLlmBaseUrl);
  const std::string own_url{trim(environment.get("OPENAI_BASE_URL"))};
  const std::string base_url =
      is_the_files && !own_url.empty() ? own_url : setting(opt::kLlmBaseUrl, "OPENAI_BASE_URL");
  // In a shell the key is a person's, and the clone may be a stranger's.
  const bool withholds_key = is_the_files && own_url.empty() && !options.has(opt::kLlmApiKey);
  if (withholds_key && !environment.get("OPENAI_API_KEY").empty()) {
    log::info(
        "OPENAI_API_KEY is not sent to an address that only the settings name. To send it, "
        "set OPENAI_BASE_URL too.");
  }
  return {.base_url = base_url.empty() ? "https://api.openai.com/v1" : base_url,
          .api_key = withholds_key ? "" : setting(opt::kLlmApiKey, "OPENAI_API_KEY"),
          .max_calls = options[opt::kLlmMaxCalls],
          .timeout = std::chrono::seconds{options[opt::kLlmTimeout]},
          .if_unreachable = loopback_advice(base_url, environment)};
}

std::unique_ptr<llm::Session> open_model(const Options& options, const Context& context,
                                         bool remember) {
  const bool showing = options.has(opt::kLlmShowPrompt) && options[opt::kLlmShowPrompt];
  if (options[opt::kLlmModel].empty() && !showing) return nullptr;
  if (options.settings.may_lack_model_address && !showing && !options.given(opt::kLlmBaseUrl) &&
      context.environment.get("OPENAI_BASE_URL").empty()) {
    log::warn("No model is asked: its address may be among settings that were not applied.");
    return nullptr;
  }
  const llm::SessionSettings settings{
      .endpoint = read_endpoint_settings(options, context.environment),
      .chat = {.model = options[opt::kLlmModel],
               .samples = options[opt::kLlmSamples],
               .answer_tokens = options[opt::kLlmAnswerTokens]},
      .context_tokens = options[opt::kLlmContextTokens],
      .remember = remember,
      .memory_file = answer_cache_path(options, context.environment),
      .show_requests = showing ? &context.out : nullptr};
  const std::string ca_file = options.has(opt::kCaFile) ? options[opt::kCaFile] : "";
  return std::make_unique<llm::Session>(net::make_transport(context.environment, ca_file),
                                        settings);
}

}  // namespace flaky::app
