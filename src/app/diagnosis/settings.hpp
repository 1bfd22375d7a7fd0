#pragma once

#include <memory>

#include "app/options.hpp"
#include "diagnose/risk.hpp"
#include "llm/session.hpp"

namespace flaky::app {

/// `--rules`.
OptionList cause_rule_options();
/// The built-in rules with the user's own.
std::unique_ptr<diagnose::Rulebook> read_cause_rules(const Options& options);

/// `--risk-threshold`, `--context` and `--prompt`.
OptionList rating_options();
/// `model` may be null.
diagnose::RatingSettings read_rating_settings(const Options& options, const llm::Session* model);

}  // namespace flaky::app
