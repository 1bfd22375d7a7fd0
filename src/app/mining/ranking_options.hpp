#pragma once

#include "app/command.hpp"
#include "mining/ranker.hpp"

namespace flaky::app::mining {

/// What `mine` and `evaluate` share. A command with these needs `model_command_options()` too.
OptionList ranking_options();

double read_threshold(const Options& options);

/// Empty unless `--embedding-model` is set. Keeps references to both arguments.
flaky::mining::Embedder make_embedder(const Options& options, const Context& context);

}  // namespace flaky::app::mining
