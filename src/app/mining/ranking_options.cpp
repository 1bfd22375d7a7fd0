#include "app/mining/ranking_options.hpp"

#include <fmt/format.h>

#include <limits>

#include "app/mining/cache.hpp"
#include "app/model_options.hpp"
#include "mining/embeddings.hpp"
#include "net/url.hpp"
#include "support/progress.hpp"

namespace flaky::app::mining {
namespace {

std::vector<std::vector<float>> embed_texts(const std::vector<std::string>& texts,
                                            const Options& options, const Context& context) {
  llm::EndpointSettings settings = read_endpoint_settings(options, context.environment);
  if (options.given("embedding-base-url")) settings.base_url = options.text("embedding-base-url");
  // The usual cap is meant for chat, where a call costs a thousand times more.
  if (!options.given("llm-max-calls")) settings.max_calls = std::numeric_limits<int>::max();
  const std::string model = options.text("embedding-model");
  const auto file = cache_path(options, context, "embeddings",
                               fmt::format("{}-{}", net::parse_url(settings.base_url).host, model));
  const auto transport = net::make_transport(context.environment, options.text("ca-file"));
  llm::Endpoint endpoint{*transport, settings};
  flaky::mining::Embeddings embeddings{endpoint, model, read_cache(file)};
  const auto save = [&] {
    if (embeddings.changed()) write_cache(file, embeddings.stored());
  };
  Progress progress{"Embedding"};
  try {
    auto vectors = embeddings.of(
        texts, [&](std::size_t done, std::size_t total) { progress.show(done, total); });
    save();
    return vectors;
  } catch (const llm::ModelError& error) {
    save();
    throw Error{fmt::format("No embeddings, since {}. Try again, or leave out --embedding-model.",
                            error.what())};
  }
}

}  // namespace

OptionList ranking_options() {
  return concat(
      {{{"threshold", "SCORE", fmt::format("{}", flaky::mining::kDefaultThreshold),
         "The score, from 0 to 1, at which a report counts as flaky."},
        {"embedding-model", "NAME", "", "Also compare reports by this model's embeddings."},
        {"embedding-base-url", "URL", "", "Its server, if not that of --llm-base-url."}},
       cache_option()});
}

double read_threshold(const Options& options) { return options.number("threshold", 0, 1); }

flaky::mining::Embedder make_embedder(const Options& options, const Context& context) {
  if (options.text("embedding-model").empty() || options.flag("llm-show-prompt")) return {};
  return
      [&](const std::vector<std::string>& texts) { return embed_texts(texts, options, context); };
}

}  // namespace flaky::app::mining
