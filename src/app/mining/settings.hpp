#pragma once

#include <filesystem>
#include <string_view>

#include "app/command.hpp"
#include "mining/ranker.hpp"

namespace flaky::app {

/// What `mine` and `evaluate` share. A command with these needs `model_command_options()` too.
OptionList ranking_options();

double read_report_threshold(const Options& options);

/// Where to keep things of one `kind` for one `subject`, such as a repository on a server. Empty
/// where nothing is to be kept.
std::filesystem::path cache_path(const Options& options, const Context& context,
                                 std::string_view kind, std::string_view subject);

/// Empty unless `--embedding-model` is set. Keeps references to both arguments.
mining::Embedder make_embedder(const Options& options, const Context& context);

}  // namespace flaky::app
