#pragma once

#include <span>

#include "app/model_options.hpp"
#include "github/client.hpp"
#include "mining/mined.hpp"

namespace flaky::app::mining {

/// `--candidates`, `--text-context` and `--code-context`.
OptionList review_options();

/// Has a chat model classify the best candidates. `client` is null for an export, which has no
/// code; it is used until it has made `--max-requests`.
void review_candidates(std::span<flaky::mining::Mined> ranked, ModelSession& model,
                       github::Client* client, const Options& options);

}  // namespace flaky::app::mining
