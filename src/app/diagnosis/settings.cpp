#include "app/diagnosis/settings.hpp"

#include <fmt/format.h>

#include "app/option_keys.hpp"
#include "support/files.hpp"

namespace flaky::app {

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

}  // namespace flaky::app
