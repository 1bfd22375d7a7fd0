#include "app/mining/settings.hpp"

#include <fmt/format.h>

#include <limits>

#include "app/model_options.hpp"
#include "app/option_keys.hpp"
#include "mining/embeddings.hpp"
#include "net/url.hpp"

namespace flaky::app {
namespace {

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

OptionList ranking_options() {
  return {{opt::kThreshold, "SCORE", fmt::format("{}", mining::kDefaultThreshold),
           "The score, from 0 to 1, at which a report counts as flaky."},
          {opt::kEmbeddingModel, "NAME", "", "Also compare reports by this model's embeddings."},
          {opt::kEmbeddingBaseUrl, "URL", "", "Its server, if not that of --llm-base-url."},
          {opt::kCache, "DIR", "",
           "Where reports and embeddings are kept, or 'none'; else ~/.cache/flaky-detector."}};
}

double read_report_threshold(const Options& options) { return options[opt::kThreshold]; }

std::filesystem::path cache_path(const Options& options, const Context& context,
                                 std::string_view kind, std::string_view subject) {
  const std::filesystem::path folder =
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

}  // namespace flaky::app
