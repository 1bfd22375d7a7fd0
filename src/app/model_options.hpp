#pragma once

#include <memory>
#include <string>

#include "app/command.hpp"
#include "llm/session.hpp"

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

/// Null unless `llm-model` is set. With `remember` off, every question is asked afresh.
std::unique_ptr<llm::Session> open_model(const Options& options, const Context& context,
                                         bool remember = true);

}  // namespace flaky::app
