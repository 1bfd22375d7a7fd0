#include "settings/model_options.hpp"

#include <fmt/format.h>

#include <chrono>
#include <limits>

#include "net/url.hpp"
#include "settings/judging_options.hpp"
#include "settings/option_keys.hpp"
#include "support/files.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace flaky {
namespace {

/// Empty where the user has no home.
std::string user_cache_folder(const Environment& environment) {
  std::string folder = environment.get("XDG_CACHE_HOME");
  if (folder.empty() && !environment.home().empty()) {
    folder = environment.home() + "/.cache";
  }
  return folder.empty() ? folder : folder + "/flaky-detector";
}

std::string answer_cache_path(const Options& options, const Environment& environment) {
  if (!options.has(opt::kLlmCache) || options[opt::kLlmCache] == "none") return {};
  if (options.given(opt::kLlmCache)) return options[opt::kLlmCache];
  const std::string folder = user_cache_folder(environment);
  return folder.empty() ? folder : folder + "/answers.json";
}

/// Advice for a loopback URL in a container action, which the runner gives this HOME.
std::string loopback_advice(const std::string& url, const Environment& environment) {
  try {
    if (environment.get("HOME") != "/github/home" || !net::parse_url(url).loopback()) return {};
  } catch (const Error&) {
    return {};
  }
  return "This step runs in a container, whose loopback is its own. For a model on the runner, use "
         "the run action outside any container.";
}

/// The server's address, key and limits, from the options or `OPENAI_*`.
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
  // In a shell the key is the user's own, and an untrusted clone's settings must not redirect it.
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

mining::EmbeddingSettings read_embedding_settings(const Options& options, const Context& context) {
  llm::EndpointSettings settings = read_endpoint_settings(options, context.environment);
  if (options.given(opt::kEmbeddingBaseUrl)) settings.base_url = options[opt::kEmbeddingBaseUrl];
  // The usual cap is meant for chat, where a call costs a thousand times more.
  if (!options.given(opt::kLlmMaxCalls)) settings.max_calls = std::numeric_limits<int>::max();
  const std::string model = options[opt::kEmbeddingModel];
  const std::string subject = fmt::format("{}-{}", net::parse_url(settings.base_url).host, model);
  return {.endpoint = std::move(settings),
          .model = model,
          .cache_file = cache_path(options, context, "embeddings", subject)};
}

}  // namespace

OptionList model_options() {
  return {
      {opt::kLlmModel, "NAME", "", "Also ask this model. Without it, no model is called."},
      {opt::kLlmBaseUrl, "URL", "", "An OpenAI-compatible server; else OPENAI_BASE_URL or OpenAI."},
      {opt::kLlmSamples, "N", "3", "How many times to ask; the most common answer wins."},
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

OptionList cause_rule_options() {
  return {{.name = opt::kRules,
           .value = "FILE",
           .help = "More rules for causes, in TOML; see docs/causes.md.",
           .repeatable = true}};
}

std::unique_ptr<diagnose::Rulebook> read_cause_rules(const Options& options) {
  std::vector<diagnose::RuleFile> files;
  for (const std::string& path : options[opt::kRules]) files.push_back({path, read_file(path)});
  return std::make_unique<diagnose::Rulebook>(files);
}

OptionList rating_options() {
  return {
      {opt::kRiskThreshold, "X", fmt::to_string(diagnose::RatingSettings{}.threshold),
       "The least risk, from 0 to 1, that the rules call risky."},
      {opt::kContext, "CONTEXT", "code",
       "Also read the fixtures, helpers and code that a test uses, or the test alone.",
       opt::kContext.words()},
      {opt::kPrompt, "PROMPT", "few-shot", "How to ask a model whether a test is flaky.",
       opt::kPrompt.words()},
  };
}

diagnose::RatingSettings read_rating_settings(const Options& options, const llm::Session* model) {
  return {.threshold = options[opt::kRiskThreshold],
          .with_context = options[opt::kContext],
          .prompt = options[opt::kPrompt],
          .max_bytes = model != nullptr ? model->context_bytes() : 0};
}

OptionList ranking_options() {
  return {{opt::kThreshold, "SCORE", fmt::format("{}", mining::kDefaultThreshold),
           "The score, from 0 to 1, at which a report counts as flaky."},
          {opt::kEmbeddingModel, "NAME", "", "Also compare reports by this model's embeddings."},
          {opt::kEmbeddingBaseUrl, "URL", "", "Its server, if not that of --llm-base-url."},
          {opt::kCache, "DIR", "",
           "Where reports and embeddings are kept, or 'none'; else ~/.cache/flaky-detector."}};
}

fs::path cache_path(const Options& options, const Context& context, std::string_view kind,
                    std::string_view subject) {
  const fs::path folder =
      options.given(opt::kCache) ? options[opt::kCache] : user_cache_folder(context.environment);
  if (folder.empty() || folder == "none") return {};
  return folder / kind / net::url_encode(subject);
}

mining::Embedder make_embedder(const Options& options, const Context& context) {
  if (options[opt::kEmbeddingModel].empty() || options[opt::kLlmShowPrompt]) return {};
  return [&](const std::vector<std::string>& texts) {
    const auto transport = net::make_transport(context.environment, options[opt::kCaFile]);
    return mining::embed_texts(texts, *transport, read_embedding_settings(options, context));
  };
}

}  // namespace flaky
