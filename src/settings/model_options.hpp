#pragma once

#include <memory>
#include <string_view>

#include "diagnose/findings.hpp"
#include "diagnose/rules.hpp"
#include "llm/chat.hpp"
#include "mining/ranker.hpp"
#include "settings/options.hpp"
#include "support/filesystem.hpp"

/// Options for diagnosing and mining, and for the model that may help with those.
namespace flaky {

/// The `llm-*` settings that the command line and the Action share.
OptionList model_options();
/// `model_options`, plus `--llm-cache`, `--llm-show-prompt` and `--ca-file`.
OptionList model_command_options();

/// Null unless `llm-model` is set. With `remember` off, every question is asked afresh.
std::unique_ptr<llm::Session> open_model(const Options& options, const Context& context,
                                         bool remember = true);

/// `--rules`.
OptionList cause_rule_options();
/// The built-in rules with the user's own.
std::unique_ptr<diagnose::Rulebook> read_cause_rules(const Options& options);

/// `--risk-threshold`, `--context` and `--prompt`.
OptionList rating_options();
/// `model` may be null.
diagnose::RatingSettings read_rating_settings(const Options& options, const llm::Session* model);

/// What `mine` and `evaluate` share. A command with these needs `model_command_options()` too.
OptionList ranking_options();

/// Where to keep things of one `kind` for one `subject`, such as a repository on a server. Empty
/// where nothing is to be kept.
fs::path cache_path(const Options& options, const Context& context, std::string_view kind,
                    std::string_view subject);

/// Empty unless `--embedding-model` is set. Both arguments must outlive the result.
mining::Embedder make_embedder(const Options& options, const Context& context);

}  // namespace flaky
